import importlib.util
import os
from unittest import mock

import jax
import pytest
from hypothesis import HealthCheck, settings

from builders import SHARED

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
jax.config.update("jax_numpy_dtype_promotion", "strict")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def referee():
    """An independent scorer and sampler, from the folder of shared material if there is one."""
    path = SHARED / "tools" / "referee.py"
    if not path.exists():
        pytest.skip("needs the shared material beside the checkout")
    spec = importlib.util.spec_from_file_location("referee", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(autouse=True)
def own_environment(tmp_path_factory):
    """A command changes variables, and would keep its compiled programs in the user's home."""
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(tmp_path_factory.getbasetemp())):
        yield
