import sys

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
