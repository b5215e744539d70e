import pkgutil
import re

import pytest
from typer.testing import CliRunner

from hyptool.cli import commands
from hyptool.cli.app import COMMANDS, app

LEAVES = [*(name for name in COMMANDS if name != "estimate"), "estimate mean", "estimate proportion"]


@pytest.mark.parametrize("command", LEAVES)
def test_help_fits_80_columns_and_shows_no_python_types(command):
    text = CliRunner().invoke(app, [*command.split(), "--help"], terminal_width=78).stdout
    assert f"hyptool {command} " in text.partition("Example")[2]
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"<\w+[>|\[]", text)


@pytest.mark.parametrize("command", LEAVES)
def test_help_describes_each_argument(command):
    usage, _, text = CliRunner().invoke(app, [*command.split(), "--help"]).stdout.partition("\n")
    for argument in re.findall("[A-Z]+", usage.partition("[OPTIONS]")[2]):
        assert argument in text.partition("Options:")[0]


def test_the_root_lists_every_command_once_under_a_task():
    text = CliRunner().invoke(app, ["--help"], terminal_width=78).stdout
    modules = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert sorted(re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)) == sorted(modules)
    assert re.search(r"^Apply a rule to data:\n  decide .*\.\n  monitor .*\.\n\n", text, re.MULTILINE)


def test_the_root_help_loads_no_heavy_library(shell):
    loaded = shell("python -X importtime -m hyptool --help").stderr
    assert "hyptool.cli.rows" in loaded
    assert not re.search(r"\| +(numpy|scipy|rich|yaml)$", loaded, re.MULTILINE)
