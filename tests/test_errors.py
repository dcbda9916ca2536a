import pytest

import jaxbn
from builders import text_frame


def test_a_notice_points_at_the_users_own_line():
    with pytest.warns(jaxbn.JaxbnWarning, match="missing cell") as notices:
        jaxbn.inspect(
            text_frame("base")
            .mask(lambda frame: frame.index.to_series() < 3, axis=0)
            .assign(id=list("ab") * 40)
        )
    assert {notice.filename for notice in notices} == {__file__}
