"""What every test run shares: Ctrl-C works, property tests are seeded, and no time is wasted."""

import gc
import os
import signal
import sysconfig

import pytest
from hypothesis import HealthCheck, settings

# A script's background job starts with SIGINT ignored, and would pass that on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Idle threads of BLAS and OpenMP spin, on cores that the other tests need. NumPy is not yet loaded.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
# For a search outside CI: pytest --hypothesis-profile=thorough
settings.register_profile(
    "thorough", settings.get_profile("seeded"), derandomize=False, max_examples=500
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The libraries and the tests stay to the end, so the garbage collector need not walk them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Some of the tests' libraries have no wheel for free-threaded Python."""
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if sysconfig.get_config_var("Py_GIL_DISABLED"):
            pytest.skip(f"no {error.name}")
        raise
