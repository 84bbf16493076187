"""Column labels, read without importing any data frame library."""

from typing import Any


def labels(rows: Any) -> list[str] | None:
    """The column names of a frame (pandas, Polars or Arrow), or of a pandas row."""
    # Ask the class, because a pandas object also shows each of its labels as an attribute.
    for attribute in ("column_names", "columns", "axes"):
        if hasattr(type(rows), attribute):
            found = getattr(rows, attribute)
            return list(map(str, found[-1] if attribute == "axes" else found))
    return None
