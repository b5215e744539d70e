"""Optimal decision rules, their true error rates, p-values and multiple-testing corrections."""

from importlib import import_module
from typing import TYPE_CHECKING

from hyptool.errors import HyptoolError

__version__ = "0.1.0"

# Each function loads on first use, so that a command imports only what it needs.
_MODULE_OF = {
    "adjust": "adjust",
    "adjust_files": "adjust_files",
    "decide": "decide",
    "design": "design",
    "estimate_mean": "estimate_mean",
    "estimate_proportion": "estimate_proportion",
    "example": "example",
    "monitor": "monitor",
    "peek": "peek",
    "pvalue": "pvalue",
    "roc": "roc",
    "sample": "sample",
    "schema": "schema",
    "simulate": "simulate",
    "size": "size",
    "sweep": "sweep",
}

__all__ = ["HyptoolError"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'hyptool' has no attribute {name!r}")
        return getattr(import_module(f"hyptool.api.{_MODULE_OF[name]}"), name)

    def __dir__():
        return __all__
