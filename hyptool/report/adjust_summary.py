"""A correction's summary in plain words."""

from hyptool.multiple.corrections import CORRECTIONS, FDR, FWER
from hyptool.multiple.scales import LOG_SCALES
from hyptool.multiple.summary import Summary
from hyptool.numerics.numbers import format_number
from hyptool.report.text import note_facts

INDENT = 13


def note_summary(summary: Summary) -> None:
    """Labelled paragraphs, without Rich, which takes longer to load than a small table does to correct."""
    paragraphs = [
        ("Found", _found(summary)),
        ("Method", _method(summary)),
        ("Guarantee", _guarantee(summary)),
        ("Where", _where(summary)),
        ("Bounds", _bounds(summary)),
        ("Uncorrected", _uncorrected(summary)),
        ("Truth", _truth(summary)),
        *(("Note", note) for note in summary.notes),
    ]
    note_facts([(label, text) for label, text in paragraphs if text], INDENT)


def _found(summary: Summary) -> str:
    text = f"{summary.rejected:,} of {_count(summary.tests, 'test')} rejected"
    if summary.cutoff is not None and summary.scale == "p":
        text += f", those with {_unbroken('p <=', format_number(summary.cutoff))}"
    elif summary.cutoff is not None:
        scale = LOG_SCALES[summary.scale]
        log = summary.cutoff.log / scale.ln_base
        sign, value = ("<=", log) if scale.rises else (">=", 0.0 - log)
        text += f", those with {_unbroken(scale.title, sign, format_number(value, 12))}"
    text += "."
    if unlisted := summary.tests - summary.listed:
        text += f" Not listed, and taken as {_unbroken('p =', '1')}: {unlisted:,}."
    if summary.missing:
        text += f" Missing, and not counted: {summary.missing:,}."
    return text


def _method(summary: Summary) -> str:
    text = f"{CORRECTIONS[summary.method].title} at alpha {format_number(summary.alpha, 12)}"
    if summary.column is not None:
        text += f", on column {summary.column}"
    if summary.scale != "p":
        text += f" (as {LOG_SCALES[summary.scale].title})"
    if summary.families > 1:
        text += f", in each of {summary.families:,} families"
    if summary.pi0 is not None:
        text += f"; estimated share of true nulls {format_number(summary.pi0, 3)}"
    return f"{text}."


def _guarantee(summary: Summary) -> str:
    share = f"{format_number(summary.alpha * 100, 10)}%"
    promise = {
        FDR: f"On average at most {share} of the rejections are false",
        FWER: f"The chance of even one false rejection is at most {share}",
    }.get(summary.controls, f"Each true null has at most a {share} chance of being rejected")
    scope = (
        ", in each family but not over all"
        if summary.families > 1 and summary.controls in (FDR, FWER)
        else ""
    )
    return f"{promise} (the {summary.controls}){scope}. This holds for {summary.assumption}."


def _where(summary: Summary) -> str:
    if summary.where is None:
        return ""
    return (
        f"Only rows with {summary.where} count; {summary.left_out:,} left out. The guarantee needs a filter "
        "that is unrelated to p under H0."
    )


def _bounds(summary: Summary) -> str:
    sentences = []
    if summary.bounded_below:
        kept = summary.bounded_below_not_rejected
        doubt = ", though exact values might be" if kept else ""
        sentences.append(
            f"{summary.bounded_below:,} given as {_unbroken('p <', 'x')} and counted as x; "
            f"{kept:,} of them not rejected{doubt}."
        )
    if summary.bounded_above:
        sentences.append(f"{summary.bounded_above:,} given as {_unbroken('p >', 'x')} and counted as 1.")
    return " ".join(sentences)


def _uncorrected(summary: Summary) -> str:
    expected = summary.expected_false_uncorrected
    about = f"{expected:,.0f}" if expected >= 100 else format_number(expected, 3)
    return (
        f"{summary.rejected_uncorrected:,} with {_unbroken('p <=', format_number(summary.alpha, 12))}; "
        f"if no effect were real, chance alone would give about {about}."
    )


def _truth(summary: Summary) -> str:
    if summary.false_discoveries is None:
        return ""
    share = f" ({summary.false_discoveries / summary.rejected:.1%})" if summary.rejected else ""
    return (
        f"{summary.false_discoveries:,} false among the {summary.rejected:,} rejected{share}; uncorrected, "
        f"{summary.false_discoveries_uncorrected:,} among {summary.rejected_uncorrected:,}."
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _unbroken(*words: str) -> str:
    return " ".join(words).replace(" ", "\N{NO-BREAK SPACE}")
