"""Figures of sweeps and runs. Each function draws on `ax`, or on a new figure, and returns it."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ufo_fast._core import as_float_array
from ufo_fast.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["actions", "regret", "weights"]

_LONGEST_LEGEND = 10


def regret(
    results: Any,
    ax: "Axes | None" = None,
    *,
    problem: str | None = None,
    every: int = 1,
    label: str | None = None,
) -> "Axes":
    """Regret against rounds, from a sweep's rows (a list or a pandas frame) or from one curve.

    Rows give a line for each learner and problem: the mean over seeds, in a band from the least to
    the greatest. `problem` picks one problem. Rows with no curve are left out, with a warning.
    A lone curve from `uf.regret` takes its trace's `every`, and a `label`.
    """
    if hasattr(results, "columns"):
        results = results.to_dict("records")
    if isinstance(results, Iterable) and not isinstance(results, np.ndarray):
        results = list(results)
    if isinstance(results, list) and results and isinstance(results[0], Mapping):
        groups = _groups(results, problem)
        ax = _axes(ax, "regret")
        for name, rows in groups.items():
            rounds, curves = _aligned(rows, every)
            (line,) = ax.plot(rounds, curves.mean(0), label=name)
            if len(curves) > 1:
                band = curves.min(0), curves.max(0)
                ax.fill_between(rounds, *band, color=line.get_color(), alpha=0.2, linewidth=0)
        ax.legend()
        return ax

    curve = as_float_array(results, "results")
    if curve.ndim != 1:
        raise ValueError(f"results must be a sweep's rows or one curve, got shape {curve.shape}")
    ax = _axes(ax, "regret")
    ax.plot(every * np.arange(1, len(curve) + 1), curve, label=label)
    if label is not None:
        ax.legend()
    return ax


def weights(trace: Trace, ax: "Axes | None" = None) -> "Axes":
    """Each family of experts' share of the weight, from a run with `record_weights=True`."""
    shares = _recorded(trace, "weights")
    ax = _axes(ax, "weight")
    ax.stackplot(_block_starts(trace), shares.T, labels=trace.families or (), alpha=0.8)
    ax.set_ylim(0, 1)
    ax.margins(x=0)
    ax.legend()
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
    ax = _axes(ax, "action")
    for coordinate, name in zip(points.T, names, strict=True):
        ax.plot(_block_starts(trace), coordinate, label=name)
    if labels is not None or dim <= _LONGEST_LEGEND:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))  # The lines fill the frame.
    return ax


def _axes(ax: "Axes | None", quantity: str) -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.set(xlabel="round", ylabel=quantity)
    return ax


def _recorded(trace: Trace, name: str) -> NDArray[np.float64]:
    if not isinstance(trace, Trace):
        raise TypeError(f"trace must be the Trace of a run, got {type(trace).__name__}")
    values: NDArray[np.float64] | None = getattr(trace, name)
    if values is None:
        raise ValueError(f"the trace has no {name}; run with record_{name}=True")
    return values


def _block_starts(trace: Trace) -> NDArray[np.int64]:
    return np.arange(1, trace.rounds + 1, trace.every)


def _groups(rows: list[Any], problem: str | None) -> dict[str, list[Any]]:
    """The rows that have a curve, by the label of their line."""
    chosen = [row for row in rows if problem is None or row["problem"] == problem]
    if not chosen:
        known = list(dict.fromkeys(row["problem"] for row in rows))
        raise ValueError(f"problem must be one of {known}, got {problem!r}")
    missing = [row for row in chosen if not np.ndim(row["regret"])]
    if missing:
        error = missing[0].get("error")
        reason = f"; the first failed with {error}" if isinstance(error, str) else ""
        message = f"{len(missing)} of {len(chosen)} rows have no regret curve{reason}"
        if len(missing) == len(chosen):
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)

    one_problem = len({row["problem"] for row in chosen}) == 1
    groups = defaultdict(list)
    for row in chosen:
        if np.ndim(row["regret"]):
            suffix = "" if one_problem else f" on {row['problem']}"
            groups[f"{row['learner']}{suffix}"].append(row)
    return groups


def _aligned(rows: list[Any], every: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Rounds, and each row's regret there. Seeds of different lengths end with the shortest."""
    ends = [
        np.minimum(
            row.get("every", every) * np.arange(len(row["regret"]) + 1), row.get("rounds", np.inf)
        )
        for row in rows
    ]
    rounds = min(ends, key=lambda blocks: blocks[-1])[1:]
    curves = [
        np.interp(rounds, blocks, np.append(0.0, row["regret"]))
        for blocks, row in zip(ends, rows, strict=True)
    ]
    return rounds, np.array(curves)
