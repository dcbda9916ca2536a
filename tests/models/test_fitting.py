"""From a graph and its data to a network."""

import jaxbn
from builders import (
    ignore_notices,
    text_frame,
)


@ignore_notices
def test_identifiers_stay_out_of_files_and_likelihoods(tmp_path):
    frame = text_frame("id_column")
    result = jaxbn.learn(frame)
    for name in ("a.json", "a.html", "a.xmlbif"):
        result.save(tmp_path / name)
        assert frame.id[7] not in (tmp_path / name).read_text()
    assert "id" in result.to_pgmpy().nodes
    assert result.log_likelihood(frame.assign(id="new")) == jaxbn.learn(
        frame.drop(columns="id")
    ).log_likelihood(frame)
