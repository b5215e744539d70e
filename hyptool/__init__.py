"""Optimal decision rules, their true error rates, p-values and multiple-testing corrections."""

from importlib import import_module
from typing import TYPE_CHECKING

from hyptool.errors import HyptoolError
from hyptool.version import __version__ as __version__

__all__ = [
    "ArmsDesign",
    "ArmsMonitoring",
    "ArmsTrace",
    "BandDesign",
    "ChartDesign",
    "ChartMonitoring",
    "ChartTrace",
    "Checked",
    "ChoiceDesign",
    "Comparisons",
    "Decisions",
    "Design",
    "Designs",
    "Discoveries",
    "HyptoolError",
    "MeanEstimate",
    "Monitoring",
    "PValues",
    "Peek",
    "PlanDesign",
    "PlanMonitoring",
    "PlanTrace",
    "Probability",
    "ProportionEstimate",
    "Roc",
    "RocFamily",
    "Sample",
    "SimulatedChart",
    "SimulatedChoices",
    "SimulatedDesign",
    "SimulatedPlan",
    "Simulation",
    "Size",
    "Solved",
    "Summary",
    "Sweep",
    "Trace",
    "adjust",
    "adjust_files",
    "compare",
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
    "solve",
    "sweep",
]

if TYPE_CHECKING:
    from hyptool.api.adjust import Discoveries, adjust
    from hyptool.api.adjust_files import adjust_files
    from hyptool.api.compare import compare
    from hyptool.api.decide import Decisions, decide
    from hyptool.api.design import design
    from hyptool.api.estimate_mean import estimate_mean
    from hyptool.api.estimate_proportion import estimate_proportion
    from hyptool.api.example import example
    from hyptool.api.monitor import monitor
    from hyptool.api.peek import peek
    from hyptool.api.pvalue import PValues, pvalue
    from hyptool.api.roc import roc
    from hyptool.api.sample import Sample, sample
    from hyptool.api.save_rule import save_rule
    from hyptool.api.schema import schema
    from hyptool.api.simulate import simulate
    from hyptool.api.size import size
    from hyptool.api.solve import solve
    from hyptool.api.sweep import sweep
    from hyptool.comparison.results import Comparisons
    from hyptool.decision.arms.design import ArmsDesign
    from hyptool.decision.choices.design import ChoiceDesign
    from hyptool.decision.design import Design, Designs
    from hyptool.decision.empirical.band_design import BandDesign
    from hyptool.decision.results import (
        Checked,
        Roc,
        RocFamily,
        SimulatedChart,
        SimulatedChoices,
        SimulatedDesign,
        SimulatedPlan,
        Simulation,
        Size,
        Solved,
        Sweep,
    )
    from hyptool.decision.streams.chart_design import ChartDesign
    from hyptool.decision.streams.plan_design import PlanDesign
    from hyptool.estimation.means import MeanEstimate
    from hyptool.estimation.proportion import ProportionEstimate
    from hyptool.multiple.summary import Summary
    from hyptool.numerics.numbers import Probability
    from hyptool.sequential.boundaries import Peek
    from hyptool.sequential.chart_results import ChartMonitoring, ChartTrace
    from hyptool.sequential.monitor import Monitoring, Trace
    from hyptool.sequential.plan_results import PlanMonitoring, PlanTrace
    from hyptool.sequential.two_arms import ArmsMonitoring, ArmsTrace
else:
    # Each name loads on first use, so that a command imports only what it needs.
    _MODULES_OF_TYPES = {
        "ArmsDesign": "hyptool.decision.arms.design",
        "ArmsMonitoring": "hyptool.sequential.two_arms",
        "ArmsTrace": "hyptool.sequential.two_arms",
        "BandDesign": "hyptool.decision.empirical.band_design",
        "ChartDesign": "hyptool.decision.streams.chart_design",
        "ChartMonitoring": "hyptool.sequential.chart_results",
        "ChartTrace": "hyptool.sequential.chart_results",
        "Checked": "hyptool.decision.results",
        "ChoiceDesign": "hyptool.decision.choices.design",
        "Comparisons": "hyptool.comparison.results",
        "Decisions": "hyptool.api.decide",
        "Design": "hyptool.decision.design",
        "Designs": "hyptool.decision.design",
        "Discoveries": "hyptool.api.adjust",
        "MeanEstimate": "hyptool.estimation.means",
        "Monitoring": "hyptool.sequential.monitor",
        "PValues": "hyptool.api.pvalue",
        "Peek": "hyptool.sequential.boundaries",
        "PlanDesign": "hyptool.decision.streams.plan_design",
        "PlanMonitoring": "hyptool.sequential.plan_results",
        "PlanTrace": "hyptool.sequential.plan_results",
        "Probability": "hyptool.numerics.numbers",
        "ProportionEstimate": "hyptool.estimation.proportion",
        "Roc": "hyptool.decision.results",
        "RocFamily": "hyptool.decision.results",
        "Sample": "hyptool.api.sample",
        "SimulatedChart": "hyptool.decision.results",
        "SimulatedChoices": "hyptool.decision.results",
        "SimulatedDesign": "hyptool.decision.results",
        "SimulatedPlan": "hyptool.decision.results",
        "Simulation": "hyptool.decision.results",
        "Size": "hyptool.decision.results",
        "Solved": "hyptool.decision.results",
        "Summary": "hyptool.multiple.summary",
        "Sweep": "hyptool.decision.results",
        "Trace": "hyptool.sequential.monitor",
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'hyptool' has no attribute {name!r}")
        module = _MODULES_OF_TYPES.get(name, f"hyptool.api.{name}")
        return getattr(import_module(module), name)

    def __dir__():
        return __all__
