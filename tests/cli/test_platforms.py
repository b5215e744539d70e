"""What Windows and macOS do differently, simulated."""

import errno
import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from rich import console

import hyptool
from hyptool import files
from hyptool.pipelines.adjust import memory
from hyptool.report.terminal import heading, show


@pytest.fixture
def windows(shell, tmp_path):
    """Runs hyptool where NUL is a terminal of no size, and an open file cannot be replaced or reopened."""
    (tmp_path / "windows.py").write_text(
        """
import os, tempfile
import psutil

def replace(source, target, replace=os.replace):
    if {os.path.realpath(source), os.path.realpath(target)} & {f.path for f in psutil.Process().open_files()}:
        raise PermissionError(13, "Access is denied")
    replace(source, target)

def realpath(path, realpath=os.path.realpath, **options):
    return "/" if str(path) == os.devnull else realpath(path, **options)  # NUL's has no last part

os.replace, os.path.realpath = replace, realpath
os.isatty = lambda descriptor: os.path.samestat(os.fstat(descriptor), os.stat(os.devnull))
del tempfile.NamedTemporaryFile

from hyptool.cli import main
main()
"""
    )
    (tmp_path / "a.csv").write_text("p\n0.01\n0.5\n")
    return lambda command: shell(command.replace("hyptool", "python windows.py"))


def test_notes_may_go_to_nul(windows):
    result = windows("hyptool bh a.csv 2> /dev/null")
    assert (result.returncode, result.stdout) == (0, "p,p_adjusted,reject\n0.01,0.02,true\n0.5,0.5,false\n")


def test_the_budget_on_windows_is_half_of_the_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * 10**9))
    monkeypatch.delattr(os, "sysconf")
    assert memory.default_budget(tmp_path, tmp_path / "none") == 32 * 10**9


def test_an_old_console_gets_no_escape_codes(monkeypatch):
    monkeypatch.setattr(console, "detect_legacy_windows", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    show([heading("Smoke")], text := io.StringIO())
    assert text.getvalue() == "Smoke\n"


@pytest.mark.skipif(sys.platform == "win32", reason="makes files whose names only look like paths")
def test_a_drive_letter_starts_no_range(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in (r"C:\a.csv", r"C:\b.csv"):
        Path(name).write_text("\n".join(map(str, range(99))))
    spec = {"data": {"file": r"C:\a.csv"}, "alpha": 0.1}
    assert hyptool.sweep(spec, [r"data.file=C:\a.csv,C:\b.csv"]).varied["data.file"][-1] == r"C:\b.csv"


@pytest.mark.parametrize("command", ["bh a.csv", "pvalue --input a.csv --null 'normal(0, 1)' --tail two"])
@pytest.mark.parametrize("output", ["a.csv", "/dev/null"])
def test_rows_may_go_in_place_or_to_nul(windows, tmp_path, command, output):
    assert windows(f"hyptool {command} -o {output}").returncode == 0
    assert (tmp_path / "a.csv").read_text().startswith("p,p" if output == "a.csv" else "p\n")


def test_parquet_may_come_from_a_pipe(windows):
    result = windows("hyptool bh a.csv --format parquet | hyptool bh --column p --format csv")
    assert result.returncode == 0
    assert result.stdout.splitlines()[1].startswith("0.01,0.02,")


def test_a_closed_pipe_on_windows_is_no_failure(monkeypatch):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(BrokenPipeError), files.naming("the output"):
        raise OSError(errno.EINVAL, "Invalid argument")


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_outputs_that_differ_only_in_case_are_one_file(monkeypatch, tmp_path, platform):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform=platform))
    inputs = [tmp_path / "one/A.csv", tmp_path / "two/a.csv"]
    for path in inputs:
        path.parent.mkdir()
        path.write_text("p\n0.5\n")
    with pytest.raises(hyptool.HyptoolError, match="two outputs"):
        hyptool.adjust_files(inputs, output_dir=tmp_path / "out")


def test_a_saved_rule_is_utf_8_whatever_the_code_page(shell):
    command = "hyptool example smoke | hyptool design - --rule ml --set name=Détecteur --save -"
    assert "Détecteur" in shell(command, PYTHONIOENCODING="cp1252").stdout
