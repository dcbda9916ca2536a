"""`jaxbn methods`, and `--set`."""

import dataclasses
import json

import pytest

import jaxbn
from builders import INPUTS, POP
from jaxbn import operators as op
from jaxbn.cli.main import main
from jaxbn.search.overrides import with_settings
from jaxbn.search.registry import METHODS


def printed(capsys, *arguments):
    assert main(list(arguments)) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("name", METHODS)
def test_every_setting_is_listed_explained_and_can_be_given_back(name, capsys):
    method = METHODS[name]()
    blocks = {block.partition(":")[0]: block for block in printed(capsys, "methods").split("\n\n")}
    summary, *listed = blocks[name].splitlines()
    assert ("reconstruction" in summary) == (name in ("siga", "gasa", "saiyanh"))
    assert [line.strip().partition("=")[0] for line in listed] == list(dataclasses.asdict(method))
    assert with_settings(method, listed) == method
    explanation = printed(capsys, "methods", name.upper())
    assert all(f"\n{line.strip()}\n  " in explanation for line in listed)


def test_an_operator_is_explained_without_its_examples(capsys, monkeypatch):
    tournament = """Keep the best.

    Attributes:
        size: How many graphs
            compete.

    Examples:
        >>> Tournament()
    """
    age_cull = """Drop the old.

    It builds on [`Tournament`][jaxbn.operators.Tournament].

    Examples:
        size: not an attribute

        >>> AgeCull()

    Attributes:
        min_lifespan: The shortest life.
    """
    monkeypatch.setattr(op.Tournament, "__doc__", tournament)
    monkeypatch.setattr(op.AgeCull, "__doc__", age_cull)
    explanation = printed(capsys, "methods", "miga")
    assert ">>>" not in explanation
    assert (
        f"  {op.AgeCull()!r}\n"
        "    Drop the old.\n"
        "    It builds on `Tournament`.\n"
        "      size: How many graphs compete.\n"
        "      min_lifespan: The shortest life.\n\n"
    ) in explanation


def test_the_help_names_every_method(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    with pytest.raises(SystemExit):
        main(["learn", "--help"])
    assert set(METHODS) <= set(capsys.readouterr().out.replace(",", " ").replace(";", " ").split())


def test_every_operator_has_a_role():
    known = {kind for kinds in op.ROLES.values() for kind in kinds} | {op.Schedule}
    assert set(filter(dataclasses.is_dataclass, vars(op).values())) == known


@pytest.mark.parametrize(
    ("method", "assignments", "expected"),
    [
        (jaxbn.MMHC(), ["Test-Level = 1e-2", "adjusted=false", "most_given=none"],
         {"test_level": 0.01, "adjusted": False, "most_given": None}),
        (jaxbn.InterIAMB(), ["mode=blanket"], {"mode": "blanket"}),
        (jaxbn.DMGABN(), ["selection.min_lifespan=7", "selection.max_lifespan=9"],
         {"selection": op.AgeCull(4, 7, 9)}),
        (jaxbn.PSX(), ["selection.size=2", "selection=Tournament"],
         {"selection": op.Tournament(2)}),
        (jaxbn.CGASA(), ["mutation_rate.floor=None"],
         {"mutation_rate": op.CloudRate(0.6, 0.6, None)}),
        (jaxbn.SA(), ["schedule=optax.cosine_decay_schedule(50, decay_steps=20)"],
         {"schedule": op.Schedule("cosine_decay_schedule", {"init_value": 50, "decay_steps": 20})}),
        (jaxbn.Exact(), ["search.patience=3"], {"search": jaxbn.Memetic(patience=3)}),
    ],
)  # fmt: skip
def test_values_are_read(method, assignments, expected):
    assert with_settings(method, assignments) == dataclasses.replace(method, **expected)


def test_schedules_can_be_joined():
    text = "schedule=join_schedules([constant_schedule(9), linear_schedule(4, 0, 2)], [3])"
    schedule = with_settings(jaxbn.SA(), [text]).schedule
    assert [float(schedule(count)) for count in range(6)] == [9, 9, 9, 4, 2, 0]


def test_a_setting_reaches_the_run(tmp_path):
    settings = f"--method psx --set population={POP} --set generations=2 --set selection=Truncation"
    main(["learn", str(INPUTS / "base.csv"), *settings.split(), "-o", str(tmp_path / "a.json")])
    saved = json.loads((tmp_path / "a.json").read_text())
    assert saved["settings"]["selection"] == {"name": "Truncation"}
    assert saved["history"]["evaluations"] == [POP, 2 * POP, 3 * POP]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("generations", "takes NAME=VALUE"),
        ("generations=", "cannot read"),
        ("generations=many", "whole number"),
        ("generatons=3", "did you mean 'generations'"),
        ("selection.sise=3", "did you mean 'size'"),
        ("population.size=3", "has no settings"),
        ("selection=Rulette()", "did you mean 'Roulette'"),
        ("selection=Tournament(sise=3)", "sise"),
        ("selection=OrderRepair", "like Roulette()"),
        ("selection=constant_schedule(1)", "like Roulette()"),
        ("generations=print(7)", "unknown optax schedule 'print'"),
        ("generations=(7).bit_length()", "cannot read"),
    ],
)
def test_mistakes_are_named(assignment, message, capsys):
    assert main(["learn", str(INPUTS / "base.csv"), "--method", "miga", "--set", assignment]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert message in err
