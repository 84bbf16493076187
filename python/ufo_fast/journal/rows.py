"""Rows, targets and answers as JSON. A model only ever sees what has been through it."""

import copy
import json
from typing import Any

import numpy as np

from ufo_fast import _core, _tables
from ufo_fast._copies import column_labels
from ufo_fast._labels import LabelledRow, labels

LARGEST = 1e300  # Every model learns numbers up to this size.


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a journal cannot keep {type(value).__name__} values")


dump = json.JSONEncoder(separators=(",", ":"), default=_plain).encode
parse = json.JSONDecoder().decode


def dump_row(row: Any, model: Any) -> str:
    """One row for a model: `{"named": ...}`, a list of dense numbers, or those as `values` with
    their `columns`."""
    if not model._dim:
        cells = _named_cells(row)
        if rounded := {name: it for name, it in cells.items() if type(it) is _tables.Rounded}:
            require_learnable(rounded, model)  # JSON would lose that they cannot be ids.
        return dump({"named": dict(sorted(cells.items()))})
    floats, names = _core.as_float_array(row, "row"), column_labels(row, model)
    if floats.ndim > 1 and (names is None or floats.shape[:-1] != (1,)):
        raise ValueError(f"row must be a single row, got shape {floats.shape}")
    values = floats.ravel().tolist()
    return dump({"columns": names, "values": values} if names else values)


def _named_cells(row: Any) -> dict[str, Any]:
    """A cell whose dtype says that it is a category is a list of its level."""
    form, content = _tables.read(row)
    if form != "columns":
        return _tables.plain_row(row)
    count, columns = content
    if count != 1:
        raise ValueError(f"row must be a single row, got {count}")
    cells, levels = {}, {}
    for name, column in columns:
        match column:
            case tuple([codes, texts, are_levels]) if (code := codes[0]) < len(texts):
                if are_levels:
                    levels[name] = [str(_core.Level(texts[code]))]
                else:
                    cells[name] = texts[code]
            case tuple([numbers, are_null]) if not are_null[0]:
                cells[name] = numbers[0]
            case _:
                cells[name] = None if isinstance(column, tuple) else column[0]
    return _tables.plain_row(cells) | levels


def parse_row(text: str) -> Any:
    row = parse(text)
    if not isinstance(row, dict):
        return row
    if "columns" in row:
        return LabelledRow(row["values"], row["columns"])
    cells = row["named"].items()
    return {name: _core.Level(*cell) if isinstance(cell, list) else cell for name, cell in cells}


def any_target(model: Any) -> Any:
    classes = getattr(model, "classes", None)
    return classes[0] if classes else 0


def require_learnable(row: Any, model: Any) -> None:
    """`predict` passes over a new column or a vast number that `update` would refuse, when it is
    too late to mend the row. With no weight, `update` only checks, but not a dense row's size."""
    if not model._dim:
        model.update(row, any_target(model), weight=0.0)
    elif any(abs(value) > LARGEST for value in row):
        copy.copy(model).update(row, any_target(model))


def dump_target(y: Any, model: Any) -> str:
    """A number, a class's label or a learner's gradient."""
    if isinstance(model, _core.Learner):
        floats = _core.as_float_array(y, "gradient")
        is_frame = floats.shape[:-1] == (1,) and labels(y) is not None
        return dump(floats[0] if is_frame else floats)
    if getattr(model, "classes", None) is not None:
        return dump(_tables.plain_label(y, None))
    floats = _core.as_float_array(y, "y")
    return dump(floats.item() if floats.size == 1 and not isinstance(y, list) else floats)


def parse_answer(text: str, method: str) -> Any:
    answer = parse(text)[method]
    return np.array(answer) if isinstance(answer, list) else answer
