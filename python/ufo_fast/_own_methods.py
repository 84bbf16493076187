"""Fleets and journals hold saved state, in which a subclass's own methods have no place."""

from typing import Any

from ufo_fast.saving import Saved


def library_class(model: Any, holder: str) -> Any:
    """The library's class of `model`, unless its own class serves or learns in another way."""
    if not isinstance(model, Saved):
        raise TypeError(f"{holder} needs one of ufo_fast's learners or models, got {model!r}")
    own = type(model)
    ours = next(base for base in own.__mro__ if base in Saved._classes.values())
    for method in ("predict", "predict_proba", "update"):
        if getattr(own, method, None) is not getattr(ours, method, None):
            raise TypeError(f"{holder} would not call {own.__name__}.{method}, so it refuses it")
    return ours
