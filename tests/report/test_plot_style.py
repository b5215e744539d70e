"""A plot is the same whatever the user's Matplotlib settings are."""

import matplotlib

import hyptool

SETTINGS = """\
backend: module://no_such_backend
text.usetex: True
axes.formatter.use_mathtext: True
font.family: No Such Font
font.size: 30
figure.facecolor: black
savefig.bbox: tight
savefig.transparent: True
"""


def test_a_matplotlibrc_changes_nothing(shell, tmp_path):
    command = "hyptool example smoke | hyptool design - --plot"
    shell(f"{command} plain.png")
    (tmp_path / "matplotlibrc").write_text(SETTINGS)
    result = shell(f"{command} styled.png", MPLBACKEND="not_installed")
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "styled.png").read_bytes() == (tmp_path / "plain.png").read_bytes()


def test_a_caller_s_settings_are_ignored_and_left_alone(tmp_path):
    hyptool.adjust([0.01, 0.5], plot=tmp_path / "plain.png")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        hyptool.adjust([0.01, 0.5], plot=tmp_path / "styled.png")
        assert matplotlib.rcParams["font.size"] == 30
    assert (tmp_path / "styled.png").read_bytes() == (tmp_path / "plain.png").read_bytes()
