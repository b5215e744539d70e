import doctest
import re
import shutil

import pytest

from tests.docs.manual import REFERENCE, ROOT, examples, matches, regenerated

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def pages_with(marker):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if marker in page.read_text()], ids=lambda page: page.name
    )


def test_the_reference_follows_the_registries():
    assert REFERENCE.read_text() == regenerated(REFERENCE.read_text()), "run: python -m tests.docs.manual"


@pages_with("```console")
def test_commands_print_what_the_page_shows(page, shell, tmp_path):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    for command, shown in examples(page.read_text()):
        output = shell(f"exec 2>&1\n{command}").stdout
        assert matches(shown, output), f"$ {command}\n{output}"


@pages_with("```pycon")
def test_python_prints_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    text = "\n".join(re.findall(r"^```pycon\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0))
    assert result.attempted
    assert not result.failed


@pages_with("](")
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
