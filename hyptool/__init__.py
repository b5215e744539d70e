"""Optimal decision rules, their true error rates, p-values and multiple-testing corrections."""

from importlib import import_module
from typing import TYPE_CHECKING

from hyptool.errors import HyptoolError
from hyptool.version import __version__ as __version__

__all__ = [
    "HyptoolError",
    "adjust",
    "adjust_files",
    "decide",
    "design",
    "estimate_mean",
    "estimate_proportion",
    "example",
    "monitor",
    "peek",
    "pvalue",
    "roc",
    "sample",
    "save_rule",
    "schema",
    "simulate",
    "size",
    "sweep",
]

if TYPE_CHECKING:
    from hyptool.api.adjust import adjust
    from hyptool.api.adjust_files import adjust_files
    from hyptool.api.decide import decide
    from hyptool.api.design import design
    from hyptool.api.estimate_mean import estimate_mean
    from hyptool.api.estimate_proportion import estimate_proportion
    from hyptool.api.example import example
    from hyptool.api.monitor import monitor
    from hyptool.api.peek import peek
    from hyptool.api.pvalue import pvalue
    from hyptool.api.roc import roc
    from hyptool.api.sample import sample
    from hyptool.api.save_rule import save_rule
    from hyptool.api.schema import schema
    from hyptool.api.simulate import simulate
    from hyptool.api.size import size
    from hyptool.api.sweep import sweep
else:
    # Each function loads on first use, so that a command imports only what it needs.

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'hyptool' has no attribute {name!r}")
        return getattr(import_module(f"hyptool.api.{name}"), name)

    def __dir__():
        return __all__
