"""The figures hold the numbers that they were given."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import ufo_fast as uf
from learners import make_domain, make_losses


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
