"""Property tests draw the same examples on every run, and none is timed."""

from hypothesis import HealthCheck, settings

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
