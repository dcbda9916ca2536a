import pytest

from builders import written
from jaxbn.cli.main import main


@pytest.fixture
def path(tmp_path):
    return str(written(tmp_path, "a,b\n" + "1,1\n2,2\n3,3\n" * 10))


def test_a_marker_can_be_named_for_one_column(path, capsys):
    assert main(["inspect", path, "--na-values-in", "b", "3"]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("30 rows, 2 columns, 10 missing cells")
    assert "missing cells in 'b':" in err


def test_a_marker_that_looks_like_a_column_gets_a_hint(path, capsys):
    assert main(["inspect", path, "--na-values", "b=3"]) == 0
    assert "write --na-values-in b 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--na-values-in b", "takes a column and its values"),
        ("--na-values-in c 3", "unknown column 'c'"),
        ("--na-values-in b 3 --na-values 2", "use either"),
    ],
)
def test_mistakes_are_named(path, capsys, options, message):
    assert main(["inspect", path, *options.split()]) == 2
    assert message in capsys.readouterr().err
