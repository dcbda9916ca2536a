"""What `inspect` reports."""

import jaxbn
from builders import ignore_notices
from data.helpers import LITRES


@ignore_notices
def test_inspect_says_how_each_column_is_read():
    frame = LITRES.assign(
        id=range(80), site="a", notes=None, n=1, spare=0, by=["hose"] * 9 + [None] * 71
    )
    frame.loc[:2, "rain"] = None
    facts = jaxbn.inspect(frame, weights="n", drop="spare", interventions="by")
    assert facts.read_as.tolist() == [
        *["labels"] * 4, "ranges", "identifier", "constant", "empty", "left out", "weights",
        "interventions",
    ]  # fmt: skip
    assert facts.loc["rain"].tolist() == ["labels", 2, 3, 0, ["no", "yes"]]
    assert facts.set_by_hand["hose"] == 9
