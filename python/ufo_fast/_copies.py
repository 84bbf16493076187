"""What fleets and journals need to know of the model that they hold copies of."""

from typing import Any

from ufo_fast._labels import labels
from ufo_fast.domains import Domain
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


def custom_domain(model: Any) -> Domain | None:
    """The domain that its saved bytes would lack."""
    return model.domain if getattr(model, "_calls_python", False) else None


def column_labels(rows: Any, model: Any) -> list[str] | None:
    """As the model reads them: a field that has lost its name stands for the column there."""
    found = labels(rows) or ()
    known = (model.columns or ()) if None in found else found
    pairs = zip(found, known, strict=False)
    return [str(column if name is None else name) for name, column in pairs] or None
