"""The plots of two arms: a planned test's power curve, and a monitored interval as it narrows."""

import math
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from hyptool.comparison.inference import Level
from hyptool.decision.arms.design import ArmsDesign, chances
from hyptool.decision.arms.model import TEST_NAMES, TwoArms, arms_of
from hyptool.decision.design import Designs
from hyptool.probability.families.bernoulli import Bernoulli
from hyptool.report.compare_facts import confidence
from hyptool.report.plots.figure import H0_COLOUR, H1_COLOUR, figure
from hyptool.report.plots.ticks import limits_with_zero, title_of, whole_ticks
from hyptool.sequential.two_arms import ArmsMonitoring

CURVE_POINTS = 61
CURVE_REACH = 5  # standard errors on each side of 0, by which the power is close to 1
BEYOND_THE_SPEC = 1.2  # or so many times the spec's own difference
LOG_UNSEEN = math.log(1e-3)  # a smaller chance cannot be told from 0 in a plot
EARLY_SHARE = 0.05  # of the rows. Their intervals may run off the plot, so as not to flatten the rest


def plot_arms(result: Designs[ArmsDesign], path: Path) -> None:
    """Draws the power against the true difference, with the treatment's mean moved."""
    (design,), model = result.designs, arms_of(result.problem)
    reach = max(CURVE_REACH * model.standard_error, BEYOND_THE_SPEC * abs(model.difference)) or 1
    low, high = -reach, reach
    if model.is_bernoulli:
        low, high = max(low, -float(model.mean(0))), min(high, 1 - float(model.mean(0)))
    differences = np.union1d(np.linspace(low, high, CURVE_POINTS), [0, model.difference])
    powers = [
        math.exp(chances(_moved(model, each), design.level, LOG_UNSEEN).log_reject) for each in differences
    ]
    with figure(path) as canvas:
        axes = canvas.subplots()
        axes.plot(differences, powers, label="power")
        axes.plot(model.difference, design.power, "D", color=H1_COLOUR, label=f"the spec: {design.power:.3g}")
        axes.axhline(design.level.alpha, color="black", linestyle=":", label=f"alpha: {design.level.alpha:g}")
        subject = f"{TEST_NAMES[design.test]}, {design.n_control:,} against {design.n_treatment:,}"
        axes.set(xlabel="true difference, treatment minus control", ylabel="chance of a significant result")
        axes.set(title=title_of(result.name, subject), ylim=(0, 1.02))
        canvas.legend(loc="outside lower center", ncols=3)


def _moved(model: TwoArms, difference: float) -> TwoArms:
    """Returns the arms with the treatment's mean at this difference from the control's."""
    mean = Fraction(model.mean(0)) + Fraction(difference)
    if model.is_bernoulli:
        return replace(model, treatment=Bernoulli(min(max(mean, Fraction(0)), Fraction(1))))
    return replace(model, shift=difference - model.difference)


def plot_monitoring(result: ArmsMonitoring, level: Level, verdict: str, path: Path) -> None:
    """Draws the difference and its interval against the rows so far."""
    run = result.path
    later = run.samples >= EARLY_SHARE * result.samples
    limits = limits_with_zero(run.difference[later], run.low[later], run.high[later])
    with figure(path) as canvas:
        axes = canvas.subplots()
        low, high = np.clip(run.low, *limits), np.clip(run.high, *limits)
        label = f"{confidence(level)} interval, valid at any time"
        axes.fill_between(run.samples, low, high, color=H0_COLOUR, alpha=0.25, linewidth=0, label=label)
        axes.plot(run.samples, run.difference, color=H0_COLOUR, label="difference")
        axes.axhline(0, color="black", linewidth=0.8)
        if result.samples >= result.planned:
            axes.axvline(result.planned, color=H1_COLOUR, linestyle="--", linewidth=1, label="planned size")
        whole_ticks(axes.xaxis, 5)
        axes.set(xlabel="observations in both arms", ylabel="treatment minus control")
        axes.set(title=title_of(result.name, verdict), xlim=(0, None), ylim=limits)
        canvas.legend(loc="outside lower center", ncols=3)
