"""Labels of rows and columns. Data is matched by position, so labels must not say otherwise."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from ufo_fast._frames import column_names, is_pandas

Labels = Sequence[str | None]
Chunk = TypeVar("Chunk")


class LabelledRow(list[float]):
    """Numbers under any names, which a named tuple could not always have."""

    def __init__(self, values: Iterable[float], names: Iterable[str]) -> None:
        super().__init__(values)
        self.names = tuple(names)


def labels(rows: Any) -> Labels | None:
    """The column names of a frame, of one labelled row, or of a list of such rows.

    A named tuple's field that stands in for an unusable name, such as `_0`, gives None.
    """
    if (names := column_names(rows)) is not None:
        return tuple(map(str, names))
    if not isinstance(rows, list | tuple):
        return tuple(map(str, rows.index)) if is_pandas(rows, "Series") else None
    if isinstance(rows, LabelledRow):
        return rows.names
    if hasattr(rows, "_fields"):
        return tuple(None if field.startswith("_") else field for field in rows._fields)
    if not any(hasattr(kind, "_fields") or hasattr(kind, "axes") for kind in set(map(type, rows))):
        return None
    distinct = list(dict.fromkeys(filter(None, map(labels, rows))))
    orders: dict[frozenset[str | None], Labels] = {}
    for found in distinct:
        require_order(found, orders.setdefault(frozenset(found), found), "each row", "the others")
    return distinct[0] if len(distinct) == 1 else None


def require_order(found: Labels | None, known: Labels | None, name: str, source: str) -> None:
    """Refuse the same labels in another order."""
    if found and known and tuple(found) != tuple(known) and set(found) == set(known):
        raise ValueError(
            f"{name} must have its labels in the same order as {source}, {list(known)}, "
            f"got {list(found)}"
        )


def in_one_order(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Each chunk of losses, unless it reorders the columns of the first or the previous one."""
    first: Labels | None = None
    previous = first
    for chunk in chunks:
        if found := getattr(chunk, "_column_labels", None):
            for known in first, previous:
                require_order(found, known, "each chunk of losses", "the earlier ones")
            first, previous = first or found, found
        yield chunk


def require_row_order(**arguments: Any) -> None:
    """Refuse pandas objects whose indexes hold the same labels in different orders."""
    indexes = [(name, value.index) for name, value in arguments.items() if _has_index(value)]
    for position, (name, index) in enumerate(indexes):
        for source, known in indexes[:position]:
            if _is_reordered(index, known):
                raise ValueError(
                    f"{name} must have its index in the same order as {source}; align it with "
                    f"{name}.loc[{source}.index], or match by position with {name}.to_numpy()"
                )


def _has_index(value: Any) -> bool:
    return is_pandas(value, "Series") or is_pandas(value, "DataFrame")


def _is_reordered(index: Any, known: Any) -> bool:
    if len(index) != len(known) or index.equals(known):
        return False
    both = index.to_flat_index().append(known.to_flat_index())
    ours, theirs = np.split(both.factorize()[0], 2)
    return bool((ours != theirs).any() and np.array_equal(np.unique(ours), np.unique(theirs)))
