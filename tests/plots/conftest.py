"""A result whose names and states would break a careless picture or page."""

import pytest

import jaxbn

ODD = {
    "smoke": "<script>",
    "lung": 'a"b',
    "xray": "$x$",
    "dysp": "=1+1",
    "bronc": "温度",
    "tub": "</script><img src=x onerror=alert(1)>",
}


@pytest.fixture(scope="session")
def result():
    frame = jaxbn.load_network("asia").sample(900)
    frame = frame.rename(columns=ODD).astype(str).replace({"yes": "<i>yes"})
    return jaxbn.learn(frame, bootstrap=20)
