"""Keeps the manual true. `python -m tests.docs.manual` rewrites the tables that follow the registries."""

import re
from pathlib import Path

from hyptool.decision.criteria import CRITERIA
from hyptool.probability.family import family, family_names
from hyptool.spec.keys import KEYS
from tests.support.kinds import KINDS

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs/spec.md"


def _parameter(parameter):
    names = " or ".join(f"`{name}`" for name in (parameter.name, *parameter.alternatives))
    default = f" = {parameter.default}" if parameter.default not in (None, (), []) else ""
    return f"{names}{default}: {parameter.domain.wording}"


def _needs(criterion):
    keys = ", ".join(f"`{key}`" for key in criterion.needs)
    return "; ".join(filter(None, [keys, "only when named" if criterion.only_when_named else ""]))


def _refusals():
    """The kinds of spec, joined where the same commands refuse them."""
    alike = {}
    for name, kind in KINDS.items():
        commands = ", ".join(f"`{command}`" for command in kind.refused.split())
        alike.setdefault(commands or "none", []).append(name)
    return [("; ".join(names), commands) for commands, names in alike.items()]


TABLES = {
    "kinds": [("spec", "refused by"), *_refusals()],
    "keys": [("key", "meaning"), *((f"`{key}`", meaning) for key, meaning in KEYS.items())],
    "distributions": [
        ("`dist`", "what it is", "parameters"),
        *(
            (f"`{name}`", family(name).summary, "<br>".join(map(_parameter, family(name).parameters)))
            for name in family_names()
        ),
    ],
    "rules": [
        ("`rule`", "needs", "gives"),
        *(
            (
                f"`{name}`",
                _needs(each),
                each.summary,
            )
            for name, each in CRITERIA.items()
        ),
    ],
}


def regenerated(text):
    def table(match):
        header, *rows = TABLES[match[1]]
        lines = [header, ["---"] * len(header), *rows]
        return f"<!-- generated: {match[1]} -->\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    return re.sub(r"<!-- generated: (\w+) -->\n(?:\|.*\n)*", table, text)


def examples(text):
    """Each command of the console blocks, with the output shown for it."""
    for block in re.findall(r"^```console\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, shown = re.fullmatch(
                r"(.*<<'?EOF'?[^\n]*\n.*?\nEOF|.*?[^\\|])\n(.*)", example, re.DOTALL
            ).groups()
            yield command, shown


def matches(shown, output):
    """A line of three dots stands for any lines."""
    lines = [
        r"(?:.*\n)*?" if line == "..." else re.escape(line.rstrip()) + r" *\n" for line in shown.splitlines()
    ]
    return re.fullmatch("".join(lines) + r"\s*", output + "\n") is not None


if __name__ == "__main__":
    REFERENCE.write_text(regenerated(REFERENCE.read_text()))
