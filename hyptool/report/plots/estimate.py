"""The plot of a proportion's prior and posterior."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from hyptool.estimation.posterior import LogitBeta
from hyptool.estimation.proportion import ProportionEstimate
from hyptool.probability.families.beta import Beta
from hyptool.report.estimate import beta_text, percent
from hyptool.report.plots.figure import COLOURS, figure


def plot_proportion(result: ProportionEstimate, path: Path) -> None:
    curves = [("prior", result.prior, "grey"), ("posterior", result.posterior, COLOURS[0])]
    if result.versus:
        curves.append(("other arm", result.versus.posterior, COLOURS[1]))
    shapes = [(Fraction(law.a), Fraction(law.b)) for _, law, _ in curves]
    bulks = [LogitBeta(*pair).equal_tailed(Fraction(9999, 10000)) for pair in shapes[1:]]
    low, high = float(np.min(bulks)), float(np.max(bulks))
    if not 1e-300 < high - low < 0.25:
        low, high = 0, 1
    spans = [(low, high), *bulks, result.credible]
    theta = np.unique([np.linspace(*span, 400)[1:-1] for span in spans])
    theta = theta[(theta > 0) & (theta < 1)]
    with figure(path) as canvas:
        axes = canvas.subplots()
        tallest = 0.0
        for (name, law, colour), pair in zip(curves, shapes, strict=True):
            density = np.exp(np.minimum(Beta(*pair).log_density(theta), 700))
            axes.plot(
                theta,
                density,
                "--" if name == "prior" else "-",
                color=colour,
                label=f"{name} {beta_text(law)}",
            )
            # A density with a shape below 1 is unbounded, and would flatten the rest.
            inner = (
                density if min(pair) >= 1 else density[abs(theta - (low + high) / 2) < 0.49 * (high - low)]
            )
            tallest = max(tallest, inner.max())
            if name == "posterior":
                credible = (theta >= result.credible[0]) & (theta <= result.credible[1])
                label = f"{percent(result.level)} credible"
                axes.fill_between(theta, density, where=credible, color=colour, alpha=0.2, label=label)
        if result.mle is not None:
            axes.axvline(result.mle, color="black", linestyle=":", label="MLE")
        axes.set(xlabel="theta", ylabel="density", xlim=(low, high), ylim=(0, 1.1 * tallest or 1))
        axes.ticklabel_format(useOffset=False)
        axes.set_title(f"Successes: {result.successes:,} of {result.successes + result.failures:,}")
        canvas.legend(loc="outside lower center", ncols=2)
