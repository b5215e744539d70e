"""The release. Workers of a cluster compare it, and saved rules name it."""

__version__ = "0.3.0"
