"""What every test run shares: Ctrl-C works, and property tests are seeded and not timed."""

import signal

from hypothesis import HealthCheck, settings

# A script's background job starts with SIGINT ignored, and would pass that on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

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
