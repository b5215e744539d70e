"""`hyptool.adjust` on lists, arrays and columns, against other libraries and against its promises."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from statsmodels.stats.multitest import multipletests

import hyptool
from hyptool import HyptoolError
from hyptool.multiple.corrections import CORRECTIONS, FDR
from hyptool.multiple.scales import LINEAR
from hyptool.multiple.sketch import Sketch
from hyptool.numerics.numbers import Probability

STATSMODELS = {"bh": "fdr_bh", "by": "fdr_by", "hochberg": "simes-hochberg"}


@pytest.mark.parametrize("method", sorted(CORRECTIONS.keys() - {"storey", "none"}))
@pytest.mark.parametrize("shape", ["mixed", "rounded", "convex"])
def test_agrees_with_statsmodels(method, shape):
    count = 1500 if method == "hommel" else 70_000
    random = np.random.default_rng(3)
    p = random.random(count) ** random.choice([1, 1, 12], count)
    p = {"mixed": p, "rounded": p.round(5), "convex": np.linspace(1e-4, 0.2, count) ** 3}[shape]
    with np.errstate(divide="ignore"):
        want = multipletests(p, method=STATSMODELS.get(method, method))[1]
    np.testing.assert_allclose(hyptool.adjust(p, method).p_adjusted, want, rtol=1e-14)
    on_logs = hyptool.adjust(-np.log10(p[p > 0]), method, scale="neglog10").p_adjusted
    np.testing.assert_allclose(on_logs, hyptool.adjust(p[p > 0], method).p_adjusted, rtol=1e-12)


def test_hommel_on_a_long_list_rejects_as_its_definition_does():
    random = np.random.default_rng(4)
    p = np.sort(random.random(100_000) ** random.choice([1, 40], 100_000))
    adjusted = hyptool.adjust(p, "hommel").p_adjusted

    def simes_keeps(h, alpha):
        return (h * p[len(p) - h :] > alpha * np.arange(1, h + 1)).all()

    for alpha in (0.001, 0.05, 0.7):
        low, high = 0, len(p) + 1
        while high - low > 1:
            low, high = (
                ((low + high) // 2, high)
                if simes_keeps((low + high) // 2, alpha)
                else (low, (low + high) // 2)
            )
        np.testing.assert_array_equal(adjusted <= alpha, p * low <= alpha)


@pytest.mark.parametrize("method", sorted(CORRECTIONS.keys() - {"none"}))
def test_the_promised_error_rate_holds_in_simulation(method):
    trials, nulls, effects = 20_000, 8, 4
    p = np.random.default_rng(5).random((trials, nulls + effects))
    p[:, nulls:] **= 10
    by = np.repeat(np.arange(trials), nulls + effects)
    reject = hyptool.adjust(p, method, alpha=0.1, by=by).reject
    false = reject[:, :nulls].sum(axis=1)
    errors = false / np.maximum(reject.sum(axis=1), 1) if CORRECTIONS[method].controls == FDR else false > 0
    assert 0.01 < errors.mean() < 0.1 + 3 * errors.std() / trials**0.5


@pytest.mark.parametrize(
    "p",
    [
        [0.025, None, 0.5],
        (p for p in (0.025, float("nan"), 0.5)),
        ["2.5%", "NA", "1/2"],
        [Fraction(1, 40), pd.NA, Decimal("0.5")],
        np.array([0.025, np.nan, 0.5], np.float32),
        np.array([0.025, 9, np.nan, 9, 0.5])[::2],
        np.ma.array([0.025, 9, 0.5], mask=[0, 1, 0]),
        pd.Series([0.025, None, 0.5], index=[7, 2, 1]),
        pd.Series([0.025, None, 0.5], dtype="Float64"),
        pd.Series(["0.025", None, "0.5"]),
        pl.Series([0.025, None, 0.5]),
        pl.Series([0.025, None, 0.5], dtype=pl.Float32),
        pl.Series(["0.025", None, "0.5"]),
    ],
)
def test_takes_any_column(p):
    found = hyptool.adjust(p)
    np.testing.assert_array_equal(found.p_adjusted, [0.05, np.nan, 0.5])
    assert found.reject.tolist() == [True, False, False]
    assert (found.tests, found.missing, found.cutoff) == (2, 1, 0.025)


def test_keeps_a_probability_below_any_double():
    found = hyptool.adjust([Probability.from_log(-1000), 0.0], "none")
    assert found.neglog10_p_adjusted.tolist() == pytest.approx([1000 / np.log(10), np.inf])


def test_a_fraction_on_the_line():
    assert hyptool.adjust([Fraction(1, 60), 1, 1]).rejected == 1


def test_the_scale_follows_the_name():
    assert hyptool.adjust(pl.Series("LOG10P", [400, 0])).neglog10_p_adjusted[0] == pytest.approx(
        400 - np.log10(2)
    )


@pytest.mark.parametrize(
    "by",
    [
        [-5, 7, -5],
        np.array([-100, 100, -100], np.int8),
        [float("nan"), 1.5, float("nan")],
        np.array([np.nan, 1, np.nan]),
        pl.Series([None, "a", None]),
        pd.Series(["b", "a", "b"], dtype="category"),
    ],
)
def test_takes_any_labels(by):
    assert hyptool.adjust([0.1, 0.1, 0.2], "bonferroni", by=by).p_adjusted.tolist() == [0.2, 0.1, 0.4]


def test_leaves_its_input_alone():
    p = np.array([0.5, 0, 1e-300, 0.9])
    p.flags.writeable = False
    assert hyptool.adjust(p, "storey", truth=[False, True, False, False]).false_discoveries == 1


@pytest.mark.parametrize(
    ("p", "options", "words"),
    [
        ([0.1, 1.5], {}, r"p\[1\].*1.5"),
        (["0.1", "~0.001"], {}, r"p\[1\].*~0.001"),
        (["-1e-999"], {}, r"p\[0\]"),
        ([10**400], {}, r"p\[0\]"),
        (np.array([True]), {}, "True"),
        ([[0.1], [0.2, 0.3]], {}, r"p\[0\]"),
        (0.5, {}, "list"),
        (pd.DataFrame({"p": [0.1]}), {}, "one column"),
        ([0.1], {"by": [1, 2]}, "by: found 2"),
        ([0.1], {"truth": ["yes?"]}, r"truth\[0\]"),
    ],
)
def test_refusals(p, options, words):
    with pytest.raises(HyptoolError, match=words):
        hyptool.adjust(p, **options)


def test_a_sketch_is_true_to_a_thousandth():
    p = np.random.default_rng(6).random(100_000) ** 2
    sketch = Sketch.of(p[:7], LINEAR) + Sketch.of(np.append(p[7:], [np.nan, -np.inf]), LINEAR)
    ranks, heights = sketch.points()
    assert (ranks[0], heights[0], ranks[-1]) == (1, np.inf, len(p) + 1)
    np.testing.assert_allclose(heights[1:], -np.log10(np.sort(p))[ranks[1:] - 2], rtol=1e-3, atol=1e-6)
    np.testing.assert_array_equal(sketch.histogram, np.histogram(np.append(p, 0), 20, (0, 1))[0])
