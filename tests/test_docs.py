import re
import shlex
import tomllib
from pathlib import Path

import pytest

import jaxbn
from jaxbn.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Commands are run only from the tutorial: elsewhere they speak of the reader's own files."""
    languages = "python|sh" if page.stem == "tutorial" else "python"
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run_and_learn_a_graph(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        else:
            assert main(shlex.split(code.replace("\\\n", ""))[1:]) == 0
    assert names["result"].edges


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_examples_of_sweep_files_are_valid():
    text = (ROOT / "docs" / "sweeps.md").read_text(encoding="utf-8")
    files = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    assert [len(jaxbn.sweep(tomllib.loads(own), dry_run=True).runs) for own in files] == [24, 75]
