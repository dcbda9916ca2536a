"""No command destroys its input or a table, and a failed write names its file."""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import jaxbn
from builders import COMMAND, INPUTS
from jaxbn._runtime.files import write_whole
from jaxbn.cli.main import main
from jaxbn.io import saving

GRAPH = jaxbn.Graph(["rain", "wet", "größe"], [("rain", "wet")])
CLEAN = (INPUTS / "base.csv").read_bytes()
TABLES = {
    "plain.csv": CLEAN,
    "plain.txt": CLEAN.replace(b",", b"\t"),
    "packed.CSV": gzip.compress(CLEAN),
    "wide.txt": CLEAN.decode().encode("utf-16"),
    "flights.csv": b"from,to,delay\nOslo,Rome,3\nRome,Cairo,9\n",
    "clicks.csv": b"source;target\nad;shop\nmail;blog\nad;shop\n",
    "moves.csv": b"from,to\nOslo,Rome\nRome,Oslo\n",
    "kin.csv": b"id,parent,child\n1,tall,short\n2,tall,short\n",
    "words.csv": b"word,sense\nfrom,to\na,b\n",
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(INPUTS / "base.csv", "base.csv")


def test_standard_input_is_not_replaced():
    with Path("base.csv").open() as table:
        arguments = [*COMMAND, "learn", "-", "-o", "base.csv"]
        done = subprocess.run(arguments, stdin=table, capture_output=True, text=True)
    assert (done.returncode, Path("base.csv").read_bytes()) == (2, CLEAN)
    assert "cannot write base.csv: it is the input" in done.stderr


@pytest.mark.parametrize("opened", [open, gzip.open])
def test_an_open_file_is_not_replaced_under_any_of_its_names(opened):
    os.link("base.csv", "other.json")
    with opened("base.csv") as table, pytest.raises(jaxbn.InputError, match="it is the input"):
        jaxbn.learn(table, for_files=["other.json"])


def test_a_graph_may_be_improved_in_place_but_not_exported_onto_itself(capsys):
    jaxbn.save([("rain", "wet")], "a.dot")
    assert main(["export", "a.dot", "-o", "a.dot"]) == 2
    assert "a.dot: it is the input" in capsys.readouterr().err
    assert main(["learn", "base.csv", "--start", "a.dot", "-o", "a.dot"]) == 0
    assert len(jaxbn.load("a.dot").edges) == 2


def test_a_picture_does_not_replace_a_compared_graph(capsys):
    jaxbn.save(GRAPH, "a.dot")
    Path("a.svg").symlink_to("a.dot")
    assert main(["compare", "a.dot", "a.dot", "-o", "a.svg"]) == 2
    assert "it is the input" in capsys.readouterr().err


@pytest.mark.parametrize("name", TABLES)
def test_a_graph_does_not_replace_a_table(name, capsys):
    Path(name).write_bytes(TABLES[name])
    with pytest.raises(jaxbn.InputError, match="it holds a table"):
        jaxbn.save(GRAPH, name)
    assert main(["learn", "absent.csv", "-o", name]) == 2  # before the data is even read
    assert main(["export", "asia", "-o", "first.dot", "-o", name]) == 2
    assert capsys.readouterr().err.count(f"cannot write {name}: it holds a table") == 2
    assert (Path(name).read_bytes(), Path("first.dot").exists()) == (TABLES[name], False)


def test_a_large_table_is_refused_unread(monkeypatch):
    os.truncate("base.csv", 2**25)
    monkeypatch.delattr(saving, "as_utf8")
    with pytest.raises(jaxbn.InputError, match="it holds a table"):
        jaxbn.save(GRAPH, "base.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_an_empty_file_or_an_earlier_graph_is_replaced(name):
    for blank in ("", "\ufeff\r\n"):
        Path(name).write_text(blank, "utf-8")
        for graph in (GRAPH, jaxbn.learn("base.csv", "tabu", bootstrap=2), GRAPH):
            jaxbn.save(graph, name)
            assert set(jaxbn.load(name).edges) == set(graph.edges)


@pytest.mark.parametrize(
    "command", ["export alarm -o out.dot", "sample alarm --rows 99 -o out.csv.gz"]
)
def test_a_full_disk_is_reported_under_the_users_name(command):
    script = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (99, 99)); import jaxbn.__main__"
    arguments = [sys.executable, "-B", "-c", script, *command.split()]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.stderr == f"jaxbn: error: {command.split()[-1]}: File too large\n"
    assert (done.returncode, list(Path().iterdir())) == (2, [Path("base.csv")])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_full_standard_output_is_named():
    with Path("/dev/full").open("w") as full:
        arguments = [*COMMAND, "sample", "asia", "--rows", "9"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.stderr == "jaxbn: error: standard output: No space left on device\n"


def test_an_error_keeps_its_kind_and_names_the_file():
    with pytest.raises(FileNotFoundError) as caught:
        write_whole(Path("gone/a.json"), b"")
    assert caught.value.filename == "gone/a.json"
