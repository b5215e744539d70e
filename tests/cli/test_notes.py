import os
import subprocess
import sys
import termios

import pytest

from hyptool.report.text import note, note_facts

TEXT = "no column has a name that is known. Use --column NAME"


@pytest.mark.parametrize(("terminal", "written"), [(False, TEXT), (True, TEXT.replace(" --", "\n--"))])
def test_only_a_terminal_gets_a_note_wrapped(capsys, monkeypatch, terminal, written):
    monkeypatch.setenv("COLUMNS", "43")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    note(TEXT)
    assert capsys.readouterr().err == f"{written}\n"


def test_facts_wrap_under_their_text_and_hold_no_escapes(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    note_facts([("Found", f"{TEXT}\x1b")], indent=7)
    assert (
        capsys.readouterr().err
        == "Found  no column has a name that is known. Use\n       --column NAME\\x1b\n"
    )


def test_a_note_fits_the_terminal_when_stdout_is_redirected():
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 43))
    code = f"from hyptool.report.text import note; note({TEXT!r})"
    environment = os.environ | {"COLUMNS": ""}
    subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=terminal, env=environment)
    os.close(terminal)
    with open(screen) as shown:
        assert shown.readline() == "no column has a name that is known. Use\n"


def test_words_bound_together_stay_on_one_line_of_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    note_facts([("Found", TEXT.replace(" ", "\N{NO-BREAK SPACE}"))], indent=7)
    assert capsys.readouterr().err == f"Found  {TEXT}\n"
