"""The table options, as editors and `help` show them."""

import inspect
from dataclasses import fields

import pytest

import jaxbn
from builders import text_frame
from jaxbn.data.options import ReadingKeywords, TableKeywords, TableOptions


def test_the_keywords_are_the_options():
    assert TableKeywords.__annotations__.keys() == {own.name for own in fields(TableOptions)}


def test_new_rows_take_just_the_reading_keywords():
    frame = text_frame("base")
    network = jaxbn.fit(frame, [])
    jaxbn.log_likelihood(network, frame, **dict.fromkeys(ReadingKeywords.__annotations__))
    for name in TableKeywords.__annotations__.keys() - ReadingKeywords.__annotations__.keys():
        with pytest.raises(jaxbn.InputError, match=name):
            jaxbn.log_likelihood(network, frame, **{name: None})


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (jaxbn.learn, TableKeywords),
        (jaxbn.score, TableKeywords),
        (jaxbn.fit, TableKeywords),
        (jaxbn.inspect, TableKeywords),
        (jaxbn.log_likelihood, ReadingKeywords),
        (jaxbn.Result.log_likelihood, ReadingKeywords),
        (jaxbn.Result.transform, ReadingKeywords),
    ],
)
def test_help_shows_each_option_with_its_meaning(function, keywords):
    parameters = inspect.signature(function).parameters
    assert parameters.keys() & TableKeywords.__annotations__ == keywords.__annotations__.keys()
    for name in parameters.keys() - {"self"}:
        assert f"\n    {name}: " in inspect.getdoc(function)
    assert "table_options" not in inspect.getdoc(function)
