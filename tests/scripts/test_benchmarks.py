import pytest

from scripts.benchmarks.__main__ import TABLES, main


def test_a_benchmark_prints_a_table_from_a_fresh_process(capsys):
    main(["runs", "asia-200", "--learners", "pyagrum-miic", "--repeats", "1"])
    header, _, row = (line[2:-2].split(" | ") for line in capsys.readouterr().out.splitlines()[2:])
    cells = dict(zip(header, row, strict=True))
    assert (cells["case"], cells["learner"]) == ("asia-200", "pyagrum-miic")
    assert float(cells["BIC"]) < 0 < float(cells["F1"]) <= 1


def test_the_help_describes_every_table(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    described = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line}
    assert set(TABLES) <= described


def test_an_unknown_case_is_refused_before_anything_runs(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["runs", "asia-200", "alarn-200"])
    assert "alarn-200 is neither a file nor a sample" in capsys.readouterr().err
