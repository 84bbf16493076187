"""The examples of runs and sweeps work, and draw their figures."""

import runpy
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Run one, and return its variables."""

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        variables = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert len(list(tmp_path.glob("figures/*.png"))) == 1
        return variables

    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield run
    pyplot.close("all")


def test_sweep_and_plot(example):
    results = example("sweep_and_plot.py")["results"]
    assert results["error"].isna().all()
    assert results.groupby("learner")["final_regret"].mean().idxmin() == "AutoUFO"


def test_portfolio(example):
    totals = {name: daily.sum() for name, daily in example("portfolio.py")["daily_losses"].items()}
    assert totals["Best fixed shares, in hindsight"] < totals["AutoUFO"] < 0


def test_capped_portfolio(example):
    variables = example("capped_portfolio.py")
    assert variables["members"].sum().eq(1).all()
    assert variables["trace"].actions.max() == 0.2
    assert (variables["exposure"] / variables["limits"]).max().max() == pytest.approx(1, abs=1e-12)


def test_long_run(example):
    variables = example("long_run.py", "--rounds", "1.5e5")
    assert variables["trace"].rounds == 150_000
    assert 0 < variables["regret"][-1] < 30


def test_log_log_sweep(example):
    auto, _, sogd, _ = example("log_log_sweep.py", "--rounds", "6e4")["rows"]
    assert auto["ends"][-1] == 60_000 and 0 < auto["regret"][-1] < sogd["regret"][-1]
    assert (pyplot.gca().get_xscale(), pyplot.gca().get_yscale()) == ("log", "log")


def test_text_classifier(example):
    totals = {name: sum(each) for name, each in example("text_classifier.py")["curves"].items()}
    assert totals["AutoErfi, nothing to set"] < 1.05 * min(totals.values())


def test_moving_target(example):
    variables = example("moving_target.py")
    assert variables["regret"][-1] < 150 < variables["tracker"].dynamic_regret_bound(6.2)
