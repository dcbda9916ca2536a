import doctest
import re
import shlex
import tomllib
import warnings
from pathlib import Path

import pytest

import jaxbn
from jaxbn import operators, scores
from jaxbn.cli.main import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
PAGES_THAT_SHOW_NOTICES = {DOCS / "missing.md"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    """Commands are run only from the tutorial: elsewhere they speak of the reader's own files."""
    languages = "python|pycon|sh" if page.stem == "tutorial" else "python|pycon"
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def check_session(code, names, page):
    """Run a block with `>>>` prompts, and compare what it prints with what the page shows."""
    session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    report = []
    outcome = runner.run(session, out=report.append, clear_globs=False)
    assert outcome.attempted, code
    assert not outcome.failed, "".join(report)
    names.update(session.globs)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name_of)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page in PAGES_THAT_SHOW_NOTICES:
        warnings.simplefilter("ignore", jaxbn.JaxbnWarning)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            check_session(code, names, page)
        else:
            assert main(shlex.split(code.replace("\\\n", ""))[1:]) == 0
    if "result" in names:
        assert names["result"].edges


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def documented_names():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    return set(re.findall(r"^::: jaxbn\.(\S+)$", text, re.MULTILINE))


def test_every_public_name_is_on_an_api_page():
    assert set(jaxbn.__all__) <= {name.split(".")[0] for name in documented_names()}


def test_every_score_and_operator_is_on_an_api_page():
    names = {f"operators.{name}" for name in operators.__all__}
    for name, value in vars(scores).items():
        if isinstance(value, type) and issubclass(value, scores.Score):
            names.add(f"scores.{name}")
    assert names - {"scores.BDmOfFormat1"} <= documented_names()  # only old checkpoints use it


def test_the_examples_of_sweep_files_are_valid():
    text = (DOCS / "sweeps.md").read_text(encoding="utf-8")
    files = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    assert [len(jaxbn.sweep(tomllib.loads(own), dry_run=True).runs) for own in files] == [24, 75]
