"""Tables, tests and plots of a sweep's folder."""

import json
import shutil
import statistics
from html.parser import HTMLParser
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
from builders import STORED, rngs
from jaxbn.cli.main import main
from jaxbn.sweeps.folder import Folder
from jaxbn.sweeps.reports.convergence import mean_curve
from jaxbn.sweeps.reports.significance import holm, paired_tests

SAMPLE = next((STORED / "sweep-v1" / "runs").iterdir()).read_text()


def folder_of(path, runs, name="sweep"):
    """Each run is its labels, and `f1` or no figure if it is not finished."""
    folder, planned = Folder(path), []
    for run in runs:
        labels = {"data": "a", "rows": 9, "variant": "x", "seed": 0, "varied": {}} | run
        labels |= {"family": labels["variant"].partition(" ")[0]}
        key = "".join(str(labels[part]) for part in ("data", "variant", "seed")).encode().hex()
        planned.append(labels | {"key": key})
    folder.prepare(name, planned)
    for labels in (labels for labels in planned if "f1" in labels):
        record = json.loads(SAMPLE) | labels.get("changes", {})
        record["run"] |= labels
        record["run"]["comparison"]["f1_cpdag"] = labels["f1"]
        folder.store(labels["key"], json.dumps(record, indent=0).encode())
    return path


def first_table(report):
    lines = report.markdown().split("## ")[1].strip().splitlines()[2:]
    return [
        [cell.strip() for cell in line[1:-1].split(" | ")] for line in lines if "---" not in line
    ]


def test_the_command_writes_every_file_for_an_unfinished_sweep(tmp_path, capsys):
    shutil.copytree(STORED / "sweep-v1", folder := tmp_path / "out")
    assert main(["report", str(folder)]) == 0
    files = {path.name: path for path in (folder / "report").iterdir()}
    plots = [f"convergence-{by}.svg" for by in ("generation", "evaluations", "seconds")]
    tables = ["tables.md", "tables.tex", "tables.html", "runs.csv", "runs.parquet", "tests.csv"]
    assert sorted(files) == sorted([*plots, *tables])
    assert capsys.readouterr().out == files["tables.md"].read_text(encoding="utf-8")
    assert "4 of 6 runs are finished" in files["tables.html"].read_text(encoding="utf-8")
    assert "hill climbing" in "".join(ElementTree.parse(files[plots[0]]).getroot().itertext())
    runs = pd.read_parquet(files["runs.parquet"])
    assert runs.status.tolist() == [*["done"] * 4, "failed", "waiting"]
    np.testing.assert_allclose(pd.read_csv(files["runs.csv"]).bic, runs.bic)
    for run in runs[:4].itertuples():
        result = jaxbn.load(folder / "runs" / f"{run.key}.json")
        assert (run.bic, run.shd) == (
            result.bic,
            jaxbn.compare(result, jaxbn.load_network("asia")).shd,
        )


def test_cells_have_means_deviations_and_marks(tmp_path):
    base, limited = [0.5, 0.6, 0.4, 0.55, 0.45, 0.5, 0.65, 0.3], {"stop_reason": "time_limit"}
    better = [f1 + 0.1 + seed / 100 for seed, f1 in enumerate(base)]
    runs = [{"seed": seed, "f1": f1} for seed, f1 in enumerate(base)]
    runs += [{"variant": "y", "seed": seed, "f1": f1} for seed, f1 in enumerate(better)]
    runs += [{"variant": "z", "f1": 0.25, "changes": limited}, {"variant": "z", "seed": 1}]
    runs += [{"data": "b", "f1": 1.0}, {"data": "b", "variant": "y"}]
    x, y = (f"{statistics.mean(own):.3f} ± {statistics.stdev(own):.3f}" for own in (base, better))
    assert first_table(jaxbn.report(folder_of(tmp_path, runs))) == [
        ["data", "rows", "x", "y", "z"],
        ["a", "9", x, rf"**{y}\***", "0.250† (1 of 2)"],
        ["b", "9", "1.000", "not run", ""],
    ]


def test_two_varied_settings_get_a_grid(tmp_path):
    runs = [
        {"data": data, "variant": f"x {s}{t}", "varied": {"s": s, "t": t}, "f1": s + t / 10 + shift}
        for (data, shift), s, t in product([("a", 0), ("b", 0.02)], (0.1, 0.2), (1, 3))
    ]
    text = jaxbn.report(folder_of(tmp_path, runs), "f1_cpdag").markdown()
    assert "| s | t=1 | t=3 |" in text
    assert "| 0.1 | 0.210 | 0.410 |\n| 0.2 | 0.310 | **0.510** |" in text


@settings(max_examples=15)
@given(rngs, st.integers(2, 8))
def test_p_values_are_those_of_turning_every_sign(rng, seeds):
    values = rng.integers(6, size=(2, seeds)).astype(float)
    runs = pd.DataFrame(
        {"sweep": "s", "data": "a", "rows": 9, "status": "done", "variant": name, "seed": seed}
        | {"shd": own[seed]}
        for name, own in zip("xy", values, strict=True)
        for seed in rng.permutation(seeds)
    )
    (test,), gaps = paired_tests(runs, ["shd"], "x").to_dict("records"), values[1] - values[0]
    signed = gaps[gaps != 0]
    ranks = pd.Series(abs(signed)).rank().to_numpy()
    sums = [abs(ranks @ signs) for signs in product((-1, 1), repeat=len(signed))]
    assert test["p"] == pytest.approx(np.mean(np.array(sums) >= abs(ranks @ np.sign(signed))))
    assert (test["better"], test["worse"]) == ((gaps < 0).sum(), (gaps > 0).sum())
    assert test["mean_difference"] == pytest.approx(gaps.mean())


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_over_all_tables_a_table_is_one_pair(tmp_path):
    runs = [
        {"data": data, "variant": variant, "seed": seed, "f1": f1}
        for data, seed, (variant, f1) in product("abc", range(4), [("x", 0.2), ("y", 0.7)])
    ]
    last = jaxbn.report(folder_of(tmp_path, runs), "f1_cpdag", baseline="y").tests.iloc[-1]
    assert last[["data", "variant", "pairs", "worse", "p"]].tolist() == [
        "all tables",
        "x",
        3,
        3,
        0.25,
    ]


def test_a_mean_curve_holds_each_runs_latest_score():
    one = pd.DataFrame({"seconds": [1.0, 3, 4], "best_score": [-9.0, -5, -1]})
    other = pd.DataFrame({"seconds": [2.0, 2.5], "best_score": [-7.0, -3]})
    steps, scores = mean_curve([one, other], "seconds")
    assert (steps.tolist(), scores.tolist()) == ([2, 2.5, 3, 4], [-8, -6, -4, -2])


def test_a_mixture_of_versions_or_samples_gets_a_warning(tmp_path):
    sample = json.loads(SAMPLE)
    changes = {"versions": sample["versions"] | {"jaxbn": "9.9"}, "data": {"sha256": "other"}}
    folder = folder_of(tmp_path, [{"f1": 1}, {"variant": "y", "f1": 1, "changes": changes}])
    with pytest.warns(jaxbn.JaxbnWarning) as caught:
        text = jaxbn.report(folder).markdown()
    assert len(caught) == 2
    assert "different versions of jaxbn: 0.5.0 (1 runs), 9.9 (1 runs)" in text
    assert "different samples" in text


def test_runs_of_an_earlier_grid_and_other_sweeps_stay_apart(tmp_path):
    folder_of(tmp_path, [{"variant": "old", "f1": 0.1}], "one")
    jaxbn.report(tmp_path).save(tmp_path / "report")
    folder_of(tmp_path, [{"variant": "new", "f1": 0.2}], "one")
    report = jaxbn.report(folder_of(tmp_path, [{"variant": "other"}], "two"))
    assert report.runs[["sweep", "variant"]].to_numpy().tolist() == [
        ["one", "new"],
        ["two", "other"],
    ]
    report.save(tmp_path / "report")
    assert pd.read_csv(tmp_path / "report" / "earlier.csv").variant.tolist() == ["old"]
    assert "0 of 1 runs" in (tmp_path / "report" / "two" / "tables.md").read_text()
    assert not (tmp_path / "report" / "tables.md").exists()
    shutil.rmtree(tmp_path / "plans")
    assert sorted(jaxbn.report(tmp_path).runs.variant) == ["new", "old"]


def test_names_stay_text(tmp_path):
    class Tags(HTMLParser):
        def handle_starttag(self, tag, _):
            tags.add(tag)

    name, tags = r"=_<script>|$\input{x}$*&", set()
    runs = [{"data": name, "variant": name, "f1": 1}, {"data": name, "f1": 0}]
    jaxbn.report(folder_of(tmp_path, runs)).save(out := tmp_path / "report")
    text = {path.name: path.read_bytes().decode(errors="replace") for path in out.iterdir()}
    Tags().feed(text["tables.html"])
    assert "script" not in tags
    assert r"\input" not in text["tables.tex"]
    assert r"=\_\textless{}script\textgreater{}\textbar{}\$\textbackslash{}" in text["tables.tex"]
    assert r"=\_\<script\>\|\$\\input{x}\$\*\&" in text["tables.md"]
    assert pd.read_csv(out / "runs.csv").data[0] == f"'{name}"
    assert name in ElementTree.parse(out / "convergence-seconds.svg").getroot().itertext()


def test_damaged_and_newer_files(tmp_path):
    folder_of(tmp_path, [{"f1": 1}])
    (odd := tmp_path / "runs" / "odd.json").write_text(SAMPLE[:99])
    with pytest.warns(jaxbn.JaxbnWarning, match="odd.json is damaged"):
        assert len(jaxbn.report(tmp_path).runs) == 1
    odd.write_text('{"run": {"format_version": 2}}')
    with pytest.raises(jaxbn.InputError, match="newer jaxbn"):
        jaxbn.report(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folder": STORED}, "not a sweep's folder"),
        ({"measures": ["f1_cpdg"]}, "did you mean 'f1_cpdag'"),
        ({"baseline": "tabo"}, "did you mean 'tabu'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.report(**{"folder": STORED / "sweep-v1"} | options)
