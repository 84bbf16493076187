"""The figures hold the numbers that they were given."""

import pickle

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot

import ufo_fast as uf
from learners import make_domain, make_losses
from sweep_tasks import auto, fragile


@pytest.fixture(autouse=True)
def figures():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def row(learner, curve, problem="p", rounds=25):
    regret = None if curve is None else np.array(curve, dtype=float)
    error = "ValueError: no data" if curve is None else None
    return dict(
        learner=learner, problem=problem, regret=regret, rounds=rounds, every=10, error=error
    )


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def outline(area):
    return {tuple(vertex) for vertex in area.get_paths()[0].vertices}


@pytest.mark.parametrize("container", [list, iter, pd.DataFrame])
def test_rows_give_a_mean_in_a_band(container):
    rows = [row("a", [1, 2, 3]), row("a", [3, 6, 5]), row("a", [2, 1, 10]), row("b", [0, 1, 0])]
    ax = uf.plot.regret(container(rows))
    assert legend(ax) == ["a", "b"]
    assert ax.lines[0].get_xydata().tolist() == [[10, 2], [20, 3], [25, 6]]
    (band,) = ax.collections
    assert outline(band) == {(10, 1), (20, 1), (25, 3), (10, 3), (20, 6), (25, 10)}


def test_problems_are_never_averaged_together():
    rows = [row("a", [1, 2, 3], "p"), row("a", [4, 5, 6], "q")]
    assert legend(uf.plot.regret(rows)) == ["a on p", "a on q"]
    assert uf.plot.regret(rows, problem="q").lines[0].get_ydata().tolist() == [4, 5, 6]
    with pytest.raises(ValueError, match=r"\['p', 'q'\], got 'r'"):
        uf.plot.regret(rows, problem="r")


def test_seeds_of_different_lengths_end_with_the_shortest():
    ax = uf.plot.regret([row("a", [2, 4, 9]), row("a", [0, 1], rounds=15)])
    assert ax.lines[0].get_xydata().tolist() == [[10, 1], [15, 2]]


@pytest.mark.parametrize("container", [list, pd.DataFrame])
def test_failed_rows_are_left_out_aloud(container):
    with pytest.warns(UserWarning, match="1 of 2 rows .* no data"):
        ax = uf.plot.regret(container([row("a", [1, 2, 3]), row("a", None)]))
    assert ax.lines[0].get_ydata().tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="no data"):
        uf.plot.regret(container([row("a", None)]))


def test_one_curve_is_drawn_on_the_given_axis():
    _, ax = pyplot.subplots()
    assert uf.plot.regret([1.0, 3.0], ax=ax, every=50, label="mine") is ax
    assert (ax.lines[0].get_xydata().tolist(), legend(ax)) == ([[50, 1], [100, 3]], ["mine"])
    with pytest.raises(ValueError, match="shape"):
        uf.plot.regret(np.ones((2, 2)))


def test_actions_and_weights_are_drawn_at_the_start_of_each_block():
    learner = uf.AutoUFO(make_domain("ball", 2))
    trace = learner.run(make_losses(25, 2), every=10, record_actions=True, record_weights=True)
    ax = uf.plot.actions(trace, labels=["left", "right"])
    assert legend(ax) == ["left", "right"]
    assert np.array_equal(ax.lines[1].get_xydata(), np.c_[[1, 11, 21], trace.actions[:, 1]])
    ax = uf.plot.weights(trace)
    assert legend(ax) == ["strong", "newton", "convex"]
    assert (21, trace.weights[2, :2].sum()) in outline(ax.collections[1])


@pytest.mark.parametrize("name", ["actions", "weights"])
def test_what_was_not_recorded_is_asked_for(name):
    trace = uf.AutoUFO(uf.Ball(2)).run(make_losses(5, 2))
    with pytest.raises(ValueError, match=f"record_{name}=True"):
        getattr(uf.plot, name)(trace)
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("change", "rounds"),
    [
        (lambda curve: curve, [1000, 2000, 2500]),
        (lambda curve: np.maximum(curve / 2, 0), [1000, 2000, 2500]),
        (lambda curve: curve[1:], [2000, 2500]),
        (lambda curve: pickle.loads(pickle.dumps(curve)), [1000, 2000, 2500]),
    ],
)
def test_a_curve_from_regret_is_drawn_at_its_true_rounds(change, rounds):
    domain, losses = uf.Ball(2), make_losses(2500, 2)
    curve = change(uf.regret(uf.SOGD(domain).run(losses, every=1000), losses, domain))
    assert type(curve.max()) is type(curve[-1]) is np.float64
    for options in {}, {"every": 1000}:
        assert np.array_equal(
            uf.plot.regret(curve, **options).lines[0].get_xydata(), np.c_[rounds, curve]
        )


def test_labels_are_shown_as_typed():
    labels = ["$A_% $B", "_mine", r"\$5 or $6"]
    trace = uf.SOGD(uf.Ball(3)).run(make_losses(5, 3), record_actions=True)
    _, one_by_one = pyplot.subplots()
    for label in labels:
        uf.plot.regret([1.0, 2.0], one_by_one, label=label)
    from_rows = uf.plot.regret([row(label, [1, 2, 3]) for label in labels])
    for ax in one_by_one, from_rows, uf.plot.actions(trace, labels=labels):
        assert legend(ax) == labels
        ax.figure.draw_without_rendering()
    from_rows.legend(loc="upper left")
    from_rows.figure.draw_without_rendering()


def test_the_users_own_line_keeps_its_formula_in_the_legend():
    _, ax = pyplot.subplots()
    ax.plot([1, 2], label=r"$\sqrt{T}$")
    texts = uf.plot.regret([1.0, 2.0], ax, label="a").get_legend().get_texts()
    assert {text.get_text(): text.get_parse_math() for text in texts} == {
        "a": False,
        r"$\sqrt{T}$": True,
    }


@pytest.mark.parametrize("container", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("seeds", [[0, 1], [1, 0]])
def test_a_sweeps_rows_are_drawn_from_any_frame(container, seeds):
    rows = uf.sweep({"auto": auto}, {"fragile": fragile}, seeds, every=100)
    good = rows[seeds.index(0)]
    for plot, heights in (uf.plot.regret, good["regret"]), (uf.plot.loss, good["losses"].cumsum()):
        with pytest.warns(UserWarning, match="1 of 2 rows"):
            (line,) = plot(container(rows)).lines
        assert np.array_equal(line.get_xydata(), np.c_[[100, 200, 250], heights])


def test_the_loss_of_a_trace_is_cumulative():
    ax = uf.plot.loss(uf.Trace(5, 7.0, np.array([1.0, 2.0, 4.0]), every=2), label="mine")
    assert (ax.lines[0].get_xydata().tolist(), legend(ax)) == ([[2, 1], [4, 3], [5, 7]], ["mine"])
    with pytest.raises(TypeError, match="rows or a Trace"):
        uf.plot.loss([1.0, 2.0])


@pytest.mark.parametrize(("first", "scale"), [(1, "log"), (-1e-20, "log"), (-1, "linear")])
def test_geometric_blocks_get_logarithmic_axes_that_hide_nothing(first, scale):
    ax = uf.plot.regret([first, *range(1, 14)], every="log")
    assert ax.lines[0].get_xdata().tolist() == [*range(1, 11), 12, 14, 16, 18]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", scale)
    assert ax.get_ylim()[0] == 0.5 or scale == "linear"
