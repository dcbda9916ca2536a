"""Numbers written as text, spellings of one word, and declared states."""

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import BASE_EDGES, INPUTS, cells, encode, ignore_notices, written
from data.helpers import BASE, ORDINARY, as_file
from jaxbn.cli.main import main


def test_a_declared_state_counts():
    result = jaxbn.learn(BASE, score="bic", states={"rain": ["yes", "no", "hail"]})
    assert result.score == pytest.approx(-214.494691, abs=1e-6)
    assert set(map(frozenset, result.undirected)) == set(map(frozenset, BASE_EDGES))
    assert result.to_pgmpy().get_cpds("rain").state_names["rain"] == ["yes", "no", "hail"]


def test_declared_states_match_text_and_numbers_alike():
    table = encode(INPUTS / "float_codes.csv", states={"rain": [2, 1, 0]})
    assert cells(table)[0] == pd.read_csv(INPUTS / "float_codes.csv").rain.tolist()
    assert encode(np.eye(2), states={"0": ["1", "0"]}).codes[0].tolist() == [0, 1]


def test_more_declared_states_than_rows():
    states = {"wet": [*range(5000), "dry", "wet"]}
    shuffled = {"wet": ["dry", "wet", *range(5000)]}
    assert jaxbn.score(BASE, BASE_EDGES, "bdm", states=states) == pytest.approx(
        jaxbn.score(BASE, BASE_EDGES, "bdm", states=shuffled), abs=1e-3
    )


def test_a_word_is_one_state_however_it_was_typed():
    frame = pd.DataFrame(
        {"x": ["Yes", "yes", "YES ", "Yes", "no", "No", "no", "not  sure", "Not sure"]}
    )
    with pytest.warns(jaxbn.JaxbnWarning, match="in 'x', .* are one state; declare `states`"):
        result = jaxbn.learn(frame)
    assert result.transform(frame).x.tolist() == ["Yes"] * 4 + ["no"] * 3 + ["Not sure"] * 2
    assert encode(frame, states={"x": frame.x.unique()}).states == 7


@pytest.mark.parametrize("ending", ["json", "bif", "xmlbif", "net", "xdsl"])
@ignore_notices
def test_pgmpy_takes_a_files_numbers_as_numbers(tmp_path, ending):
    frame = pd.read_csv(path := ORDINARY / "ratings_0_10.csv")
    jaxbn.learn(path).save(saved := tmp_path / f"a.{ending}")
    model = jaxbn.load(saved).to_pgmpy()
    assert model.get_cpds("rating").state_names["rating"] == list(range(11))
    guesses = model.predict(frame[["rating"]], n_jobs=1)
    assert (guesses.repeat == frame.repeat).mean() == pytest.approx(0.91, abs=0.01)


@pytest.mark.parametrize(
    "texts", ["10 2 -1", "1.0 1 2.50 10", "1e3 .5 +4", "TRUE FALSE", "true False", "x10 x2", "10 x"]
)
@ignore_notices
def test_a_file_has_the_states_of_its_frame(tmp_path, texts):
    path = as_file(tmp_path, x=texts.split() * 3, y="a")
    assert encode(path).fingerprint() == encode(pd.read_csv(path)).fingerprint()


@pytest.mark.parametrize("texts", ["007 10 7", "1.1 1.10 1.2", "1,2 1,3", f"{2**64} {2**64 + 1}"])
@ignore_notices
def test_what_a_number_would_lose_stays_text(tmp_path, texts):
    assert encode(as_file(tmp_path, x=texts.split() * 3, y="a")).labels[0] == texts.split()


@ignore_notices
def test_a_frames_texts_stay_texts_in_numeric_order():
    assert encode(pd.DataFrame({"x": ["10", "2", "1"]})).labels == [["1", "2", "10"]]


@ignore_notices
def test_new_rows_and_declared_states_find_numbers_however_they_are_written(tmp_path, capsys):
    path = written(tmp_path, "x;y\n" + "0,50;TRUE\n1,25;FALSE\n" * 5)
    rows = jaxbn.learn(path).transform(path)
    assert rows[:2].to_numpy().tolist() == [[0.5, True], [1.25, False]]
    assert main(["inspect", str(path), "--states", "x", "1.25", "0.5", "2"]) == 0
    assert "1.25, 0.5, 2.0" in capsys.readouterr().out
