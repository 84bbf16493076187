"""Figures of runs and bands. Each function draws on `ax`, or on a new figure, and returns it."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ufo_fast._arrays import Array
from ufo_fast._blocks import Every, Rounds, block_ends, checked_every, first_ends
from ufo_fast._core import as_float_array
from ufo_fast.curve import Curve
from ufo_fast.trace import Trace

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

__all__ = ["actions", "band", "coefficients", "loss", "regret", "weights"]

_LONGEST_LEGEND = 10
_typed_labels: "WeakKeyDictionary[Artist, str]" = WeakKeyDictionary()


def regret(
    results: Any,
    ax: "Axes | None" = None,
    *,
    problem: str | None = None,
    every: Every = 1,
    label: str | None = None,
) -> "Axes":
    """Regret against rounds, from a sweep's rows (a list or a frame) or from one curve.

    Rows give a line for each learner and problem: the mean over seeds, in a band from the least to
    the greatest. `problem` picks one problem. Rows with no curve are left out, with a warning.
    A lone curve takes a `label`. One from `uf.regret` knows its rounds, and any other takes
    `every`. Blocks made by `every="log"` are drawn on logarithmic axes.
    """
    results = _listed(results)
    if _are_rows(results):
        groups = _groups(results, problem, "regret")
        lines = {
            name: [_curve(row["regret"], row, every) for row in rows]
            for name, rows in groups.items()
        }
        return _draw(lines, ax, "regret")
    return _draw({label: [_curve(results, {}, every)]}, ax, "regret")


def loss(
    results: Any, ax: "Axes | None" = None, *, problem: str | None = None, label: str | None = None
) -> "Axes":
    """Cumulative loss against rounds, from a sweep's rows as in `regret`, or from one `Trace`."""
    results = _listed(results)
    groups: Mapping[Any, list[Any]]
    if isinstance(results, Trace):
        groups = {label: [vars(results)]}
    elif _are_rows(results):
        groups = _groups(results, problem, "losses")
    else:
        raise TypeError(f"results must be a sweep's rows or a Trace, got {type(results).__name__}")
    lines = {
        name: [_curve(np.cumsum(np.asarray(row["losses"])), row, 1) for row in rows]
        for name, rows in groups.items()
    }
    return _draw(lines, ax, "cumulative loss")


def weights(trace: Trace, ax: "Axes | None" = None) -> "Axes":
    """Each family of experts' share of the weight, from a run with `record_weights=True`."""
    shares = _recorded(trace, "weights")
    ax = _axes(ax, "weight", trace.every)
    areas = ax.stackplot(_block_starts(trace), shares.T, alpha=0.8)
    ax.set_ylim(0, 1)
    ax.margins(x=0)
    for area, family in zip(areas, trace.families or (), strict=False):
        _label(area, family)
    _legend(ax)
    return ax


def actions(
    trace: Trace, ax: "Axes | None" = None, *, labels: Sequence[str] | None = None
) -> "Axes":
    """A line for each coordinate of the action, from a run with `record_actions=True`."""
    points = _recorded(trace, "actions")
    dim = points.shape[1]
    names = [f"x[{i}]" for i in range(dim)] if labels is None else list(labels)
    if len(names) != dim:
        raise ValueError(f"labels must name {dim} coordinates, got {len(names)}")
    ax = _axes(ax, "action", trace.every)
    for line, name in zip(ax.plot(_block_starts(trace), points), names, strict=True):
        _label(line, name)
    if labels is not None or dim <= _LONGEST_LEGEND:
        _legend(ax, loc="upper left", bbox_to_anchor=(1, 1))  # The lines fill the frame.
    return ax


def band(
    predictions: ArrayLike,
    y: ArrayLike | None = None,
    ax: "Axes | None" = None,
    *,
    quantile: Sequence[float] | None = None,
    x: Any = None,
) -> "Axes":
    """A band's predictions, of shape (rows, levels), with the targets `y` as dots.

    Levels are paired from the outside in, and an odd one in the middle is a line. `quantile` names
    them in the legend. `x` has each row's place, such as its time, and is by default its number.
    """
    levels = as_float_array(predictions, "predictions")
    if levels.ndim != 2 or levels.shape[1] < 2:
        raise ValueError(
            f"predictions must have a column for each of 2 or more levels, got shape {levels.shape}"
        )
    rows, count = levels.shape
    targets = None if y is None else as_float_array(y, "y")
    places = np.arange(rows) if x is None else np.asarray(x)
    for name, given, size in (
        ("y", targets, rows),
        ("x", places, rows),
        ("quantile", quantile, count),
    ):
        if given is not None and np.shape(given) != (size,):
            raise ValueError(f"{name} must have shape ({size},), got {np.shape(given)}")

    ax = _axes(ax, "prediction")
    ax.set_xlabel("row" if x is None else "")
    names = (
        [f"level {k}" for k in range(count)]
        if quantile is None
        else [f"{100 * level:g}%" for level in quantile]
    )
    (line,) = ax.plot(places, levels[:, count // 2]) if count % 2 else ax.plot([])
    for k in range(count // 2):
        edges = levels[:, k], levels[:, -1 - k]
        area = ax.fill_between(
            places, *edges, color=line.get_color(), alpha=0.2 + 0.3 * k / count, linewidth=0
        )
        _label(area, f"{names[k]} to {names[-1 - k]}")
    if count % 2:
        _label(line, names[count // 2])
    if targets is not None:
        _label(ax.plot(places, targets, ".", color="black", markersize=2)[0], "target")
    _legend(ax)
    return ax


def coefficients(model: Any, ax: "Axes | None" = None, *, top: int = 20, output: int = 0) -> "Axes":
    """A model's `top` surest coefficients, each with two standard errors on either side.

    `output` is the place of a class, or of a band's level.
    """
    drawn = []
    for row in model.summary():
        value, error = (
            np.atleast_1d(row[key])[output] for key in ("coefficient", "standard_error")
        )
        name = str(row["column"]) + ("" if row["level"] is None else f" = {row['level']}")
        if 0 < error < np.inf:
            drawn.append((name, value, error))
    if not drawn or top < 1:
        raise ValueError(f"there is no coefficient to draw, of {model!r} with top={top}")
    drawn.sort(key=lambda each: abs(each[1]) / each[2])
    names, values, errors = zip(*drawn[-top:], strict=True)
    ax = _axes(ax, "")
    ax.axvline(0, color="grey", linewidth=0.8)
    ax.errorbar(values, range(len(names)), xerr=2 * np.array(errors), fmt="o")
    ax.set_yticks(range(len(names)), names, parse_math=False, usetex=False)
    ax.set_xlabel("coefficient, with two standard errors")
    return ax


def _axes(ax: "Axes | None", quantity: str, every: Every | None = None) -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.set(xlabel="round", ylabel=quantity)
    if every == "log":
        ax.set_xscale("log")
    return ax


def _label(artist: "Artist", label: object) -> None:
    """Name an artist for `_legend`, and safely for a legend that the user makes later."""
    _typed_labels[artist] = str(label)
    artist.set_label(str(label).replace("$", r"\$"))


def _legend(ax: "Axes", **placement: Any) -> None:
    """Matplotlib would read `$...$` as a formula, and leave out a label that starts with `_`."""
    others = dict(zip(*ax.get_legend_handles_labels(), strict=True))
    ours = {
        artist: _typed_labels[artist] for artist in ax.get_children() if artist in _typed_labels
    }
    labels = ours | {artist: label for artist, label in others.items() if artist not in ours}
    legend = ax.legend(list(labels), ["-"] * len(labels), **placement)
    for text, (artist, label) in zip(legend.get_texts(), labels.items(), strict=True):
        text.set_text(label)
        if artist in ours:
            text.set(parse_math=False, usetex=False)


def _draw(lines: Mapping[Any, list[Curve]], ax: "Axes | None", quantity: str) -> "Axes":
    """Each line is the mean of its curves, in a band from the least to the greatest."""
    geometric = all(curve.every == "log" for curves in lines.values() for curve in curves)
    ax = _axes(ax, quantity, "log" if geometric else None)
    for name, curves in lines.items():
        rounds, values = _aligned(curves)
        (line,) = ax.plot(rounds, values.mean(0))
        if len(values) > 1:
            band = values.min(0), values.max(0)
            ax.fill_between(rounds, *band, color=line.get_color(), alpha=0.2, linewidth=0)
        if name is not None:
            _label(line, name)
    if None not in lines:
        _legend(ax)
    if geometric:
        _scale_heights(ax)
    return ax


def _scale_heights(ax: "Axes") -> None:
    """Logarithmic, unless that would hide a negative value of some line."""
    heights = np.concatenate([np.asarray(line.get_ydata(), dtype=float) for line in ax.lines])
    clear_of_rounding = heights[np.abs(heights) > 1e-12 * np.abs(heights).max(initial=0)]
    if len(clear_of_rounding) and clear_of_rounding.min() > 0:
        ax.set_yscale("log")
        ax.set_ylim(bottom=clear_of_rounding.min() / 2, auto=None)
    else:
        ax.set_yscale("linear")


def _recorded(trace: Trace, name: str) -> Array:
    if not isinstance(trace, Trace):
        raise TypeError(f"trace must be the Trace of a run, got {type(trace).__name__}")
    values: Array | None = getattr(trace, name)
    if values is None:
        raise ValueError(f"the trace has no {name}; run with record_{name}=True")
    return values


def _block_starts(trace: Trace) -> Rounds:
    starts: Rounds = np.append(0, block_ends(trace.every, trace.rounds))[:-1] + 1
    return starts


def _listed(results: Any) -> Any:
    """A frame of Polars, pyarrow or pandas as its rows, and any other iterable as a list."""
    if hasattr(results, "to_dicts"):
        return results.to_dicts()
    if hasattr(results, "to_pylist"):
        return results.to_pylist()
    if hasattr(results, "columns"):
        return results.to_dict("records")
    if isinstance(results, Mapping):
        return [results]
    is_array = isinstance(results, np.ndarray)
    return list(results) if isinstance(results, Iterable) and not is_array else results


def _are_rows(results: Any) -> bool:
    return isinstance(results, list) and bool(results) and isinstance(results[0], Mapping)


def _groups(rows: list[Any], problem: str | None, key: str) -> dict[str, list[Any]]:
    """The rows that have a curve under `key`, by the label of their line."""
    chosen = [row for row in rows if problem is None or row["problem"] == problem]
    if not chosen:
        known = list(dict.fromkeys(row["problem"] for row in rows))
        raise ValueError(f"problem must be one of {known}, got {problem!r}")
    missing = [row for row in chosen if not np.ndim(row.get(key))]
    if missing:
        error = missing[0].get("error")
        reason = f"; the first failed with {error}" if isinstance(error, str) else ""
        message = f"{len(missing)} of {len(chosen)} rows have no {key} curve{reason}"
        if len(missing) == len(chosen):
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)

    one_problem = len({row["problem"] for row in chosen}) == 1
    groups = defaultdict(list)
    for row in chosen:
        if np.ndim(row.get(key)):
            suffix = "" if one_problem else f" on {row['problem']}"
            groups[f"{row['learner']}{suffix}"].append(row)
    return groups


def _curve(given: Any, row: Mapping[str, Any], every: Every) -> Curve:
    """The values at their own rounds, or else at those that their row or `every` gives."""
    values = as_float_array(given, "results")
    if values.ndim != 1:
        raise ValueError(f"results must be a sweep's rows or one curve, got shape {values.shape}")
    if isinstance(given, Curve) and given.ends is not None:
        return given
    every = checked_every(row.get("every", every))
    ends = row["ends"] if "ends" in row else first_ends(every, len(values))
    return Curve.of(values, np.minimum(ends, row.get("rounds", ends)), every)


def _aligned(curves: list[Curve]) -> tuple[NDArray[Any], Array]:
    """Rounds, and each curve's value there. Seeds of different lengths end with the shortest."""
    ends = [np.append(0, np.asarray(curve.ends)) for curve in curves]
    rounds = min(ends, key=lambda blocks: blocks[-1])[1:]
    if len(curves) == 1:
        return rounds, np.array(curves)
    values = [
        np.interp(rounds, blocks, np.append(0.0, curve))
        for blocks, curve in zip(ends, curves, strict=True)
    ]
    return rounds, np.array(values)
