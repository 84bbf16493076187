"""Rows, targets and answers as JSON. A model only ever sees what has been through it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from ufo_fast import _core
from ufo_fast._labels import labels


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a journal cannot keep {type(value).__name__} values")


dump = json.JSONEncoder(separators=(",", ":"), default=_plain).encode
parse = json.JSONDecoder().decode


@dataclass
class LabelledRow:
    """Dense numbers with their columns' names, which a model reads as it does a frame's."""

    values: list[float]
    columns: tuple[str, ...] = ()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.values, dtype)


def dump_row(row: Any, model: Any) -> str:
    """One row for a model. Dense numbers are a list, or `{"columns": ..., "values": ...}`."""
    floats, names = _core.as_float_array(row, "row"), labels(row)
    if floats.ndim > 1 and (names is None or floats.shape[:-1] != (1,)):
        raise ValueError(f"row must be a single row, got shape {floats.shape}")
    values = floats.ravel().tolist()
    if names and None in names:  # A field that has lost its name stands for the column there.
        known = zip(names, model.columns or (), strict=False)
        names = [column if name is None else name for name, column in known]
    return dump({"columns": names, "values": values} if names else values)


def parse_row(text: str) -> Any:
    row = parse(text)
    return LabelledRow(row["values"], row["columns"]) if isinstance(row, dict) else row


def dump_target(y: Any, model: Any) -> str:
    """A number, or a learner's gradient."""
    if isinstance(model, _core.Learner):
        floats = _core.as_float_array(y, "gradient")
        is_frame = floats.shape[:-1] == (1,) and labels(y) is not None
        return dump(floats[0] if is_frame else floats)
    floats = _core.as_float_array(y, "y")
    return dump(floats.item() if floats.size == 1 and not isinstance(y, list) else floats)


def parse_answer(text: str, method: str) -> Any:
    answer = parse(text)[method]
    return np.array(answer) if isinstance(answer, list) else answer
