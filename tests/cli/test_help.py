import re

import pytest
from typer.testing import CliRunner

from hyptool.cli.app import COMMANDS, app

LEAVES = [*(name for name in COMMANDS if name != "estimate"), "estimate mean", "estimate proportion"]


@pytest.mark.parametrize("command", LEAVES)
def test_help_fits_80_columns_and_shows_no_python_types(command):
    text = CliRunner().invoke(app, [*command.split(), "--help"], terminal_width=78).stdout
    assert f"hyptool {command} " in text.partition("Example")[2]
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"<\w+[>|\[]|\{[A-Z]+\}", text)
