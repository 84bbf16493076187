"""Memory: reported truly, flat over time, and refused cleanly when there is not enough."""

import sys

import pytest

import ufo_fast as uf
from learners import SHAPES, each_kind, make_domain, make_losses
from processes import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these read /proc")


@each_kind(lambda kind: kind.name not in ("AutoUFO", "Tracker"))
@pytest.mark.parametrize("shape", SHAPES)
def test_the_size_does_not_grow_with_rounds(kind, shape):
    learner = kind.build(make_domain(shape, 20))
    size = sys.getsizeof(learner)
    learner.run(make_losses(300, 20))
    assert sys.getsizeof(learner) == size


def test_sizeof_is_what_the_process_pays():
    source = """
        from learners import LEARNERS, SHAPES, make_domain, make_losses
        from processes import mapped_bytes
        losses, kept = make_losses(3, 100), []
        for kind in LEARNERS:
            for shape in SHAPES:
                for wanted in 2e6, 4e6:  # The first fill the gaps that others left in the heap.
                    before, reported = mapped_bytes(), 0
                    while reported < wanted:
                        kept.append(kind.build(make_domain(shape, 100)))
                        kept[-1].run(losses)
                        reported += sys.getsizeof(kept[-1])
                ratio = (mapped_bytes() - before) / reported
                if not 0.75 < ratio < 1.5:  # The process also pays for headers and gaps.
                    print(kind.name, shape, ratio)
    """
    assert run_python(source) == ""


@pytest.mark.parametrize(("keys", "features"), [(30_000, 2), (3000, 30)])
def test_a_deleted_fleet_gives_its_memory_back(keys, features):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        from processes import resident_bytes
        keys, features = map(int, sys.argv[1:])
        X, fleet = np.ones((keys, features)), uf.Fleet(uf.Regressor(features))
        before = resident_bytes()
        with ThreadPoolExecutor(16) as workers:  # Each has a heap of its own.
            fleet.run(np.arange(keys), X, X[:, 0], executor=workers)
        taken = resident_bytes() - before
        del fleet
        print((resident_bytes() - before) / taken)
    """
    assert float(run_python(source, keys, features)) < 0.25


def test_memory_levels_off_over_a_million_calls_and_ten_thousand_loads(tmp_path):
    source = """
        import contextlib, pickle
        from processes import mapped_bytes
        learner = uf.UFO(uf.Ball(4), lipschitz=1, horizon=10**6)
        gradients = np.random.default_rng(0).uniform(-0.5, 0.5, (50, 4))
        learner.save(sys.argv[1])

        def work(times):
            for _ in range(times):
                for gradient in gradients:
                    learner.predict()
                    learner.update(gradient)
                learner.run(uf.losses.Linear(gradients[:2]), record_actions=True)
                learner.experts(), learner.regret_bound(), repr(learner)
                uf.load(sys.argv[1]), pickle.loads(pickle.dumps(learner))
                with contextlib.suppress(ValueError):
                    learner.update([9, 9, 9, 9])
                with contextlib.suppress(ValueError):
                    uf.from_bytes(learner.to_bytes()[:-1])
            return mapped_bytes()

        settled = work(1000)
        print(work(10_000) - settled)
    """
    assert int(run_python(source, tmp_path / "state")) < 300_000


def under_a_cap(requests):
    """Evaluate each request with 100 MiB to spare. Return its error and its processor seconds."""
    source = """
        import time
        from processes import cap_memory
        cap_memory(100 << 20)
        for request in sys.argv[1:]:
            start = time.process_time()
            try:
                print(repr(eval(request))[:80], end="")
            except (ValueError, MemoryError) as error:
                print(type(error).__name__, error, end="")
            print("", time.process_time() - start, sep="|")
    """
    lines = (line.rsplit("|", 1) for line in run_python(source, *requests).splitlines())
    return {
        request: (answer, float(seconds))
        for request, (answer, seconds) in zip(requests, lines, strict=True)
    }


def test_a_request_past_the_limit_is_refused_at_once():
    with_advice = [
        "uf.UFO(uf.Ball(10**5), lipschitz=1, horizon=10**6)",
        "uf.Maler(uf.Simplex(10**5), lipschitz=1, horizon=10**6)",
        "uf.MetaGrad(uf.Box(0, 1, dim=10**5), lipschitz=1, horizon=10**6)",
        "uf.ONS(uf.Ball(10**5), lipschitz=1, exp_concavity=1)",
        "uf.AutoUFO(uf.Ball(10**5), newton=True)",
    ]
    others = [
        "uf.Ball(10**9)",
        "uf.Box(0, 1, dim=10**9)",
        "uf.Simplex(10**18)",
        "uf.KT(10**9)",
        "uf.OGD(uf.Ball(5 * 10**8), lipschitz=1)",
        "uf.PASS(uf.Simplex(10**8), lipschitz=1, horizon=10**6)",
    ]
    for request, (answer, seconds) in under_a_cap(with_advice + others).items():
        assert answer.startswith("ValueError") and "4 GiB" in answer, (request, answer)
        assert request in others or "PASS" in answer or "OGD" in answer, (request, answer)
        assert seconds < 1, request


def test_a_request_that_the_system_refuses_is_a_memory_error():
    requests = [
        "uf.UFO(uf.Ball(3000), lipschitz=1, horizon=10**6)",
        "uf.ONS(uf.Simplex(8000), lipschitz=1, exp_concavity=1)",
        "uf.PASS(uf.Ball(10**6), lipschitz=1, horizon=10**6)",
        "uf.OGD(uf.Ball(3 * 10**7), lipschitz=1)",
        "uf.KT(3 * 10**7)",
        "uf.Box(0, 1, dim=10**8)",
        "uf.Simplex(10**8).center",
        "uf.AutoUFO(uf.Ball(12_000), newton=True)",
    ]
    still_works = "uf.OGD(uf.Ball(2), lipschitz=1).run(uf.losses.Linear([[1, 0]])).rounds"
    answers = under_a_cap([*requests, still_works])
    for request in requests:
        assert answers[request][0].startswith("MemoryError"), (request, answers[request])
    assert answers[still_works][0] == "1"


def test_a_call_on_a_large_learner_fails_cleanly_when_memory_runs_out(tmp_path):
    source = """
        import copy, pytest
        from processes import cap_memory
        dim, path = 500_000, sys.argv[1]
        learner = uf.PASS(uf.Ball(dim), lipschitz=1, horizon=4)
        gradient = np.full(dim, 1e-4)
        losses, data = uf.losses.Linear(np.tile(gradient, (2, 1))), learner.to_bytes()
        learner.save(path)
        calls = [
            learner.predict,
            learner.experts,
            learner.to_bytes,
            lambda: learner.save(path),
            lambda: learner.run(losses, record_actions=True),
            lambda: copy.copy(learner),
            lambda: uf.from_bytes(data),
            lambda: uf.load(path),
        ]
        cap_memory(1 << 20)
        for call in calls:
            with pytest.raises(MemoryError):
                call()
        cap_memory(1 << 30)
        print(learner.to_bytes() == data == uf.load(path).to_bytes())
    """
    # With the threshold fixed, the allocator keeps no freed buffer to serve these from.
    assert run_python(source, tmp_path / "state", MALLOC_MMAP_THRESHOLD_="65536") == "True\n"


def test_a_fleet_of_many_keys_fails_cleanly_and_can_be_deleted_when_memory_runs_out(tmp_path):
    source = """
        import copy, pytest
        from processes import cap_memory
        X, keys, fleet = np.ones((30_000, 2)), np.arange(30_000), uf.Fleet(uf.Regressor(2))
        y = X[:, 0].copy()
        for key, row in enumerate(X):
            fleet.update(key, row, 1.0)
        data = fleet.to_bytes()
        calls = [
            fleet.to_bytes,
            lambda: fleet.save(sys.argv[1]),
            lambda: list(fleet),
            lambda: copy.copy(fleet),
            lambda: fleet.run(keys, X, y),
            lambda: uf.from_bytes(data),
        ]
        cap_memory(300_000)
        while calls:
            with pytest.raises(MemoryError):
                calls.pop()()
        cap_memory(1 << 30)
        print(fleet.to_bytes() == data)

        cap_memory(0)
        del fleet
        print(len([bytes(1000) for _ in range(5000)]))
    """
    assert run_python(source, tmp_path / "state", MALLOC_MMAP_THRESHOLD_="65536") == "True\n5000\n"


def test_a_rate_that_cannot_wake_changes_nothing():
    source = """
        from processes import cap_memory
        learner, twin = (uf.AutoUFO(uf.Ball(600), newton=True) for _ in range(2))
        gradients = np.random.default_rng(0).normal(size=(1200, 600))
        learner.update(gradients[0])
        cap_memory(1 << 19)
        try:
            for gradient in gradients[1:]:
                learner.update(gradient)
        except MemoryError:
            cap_memory(1 << 30)
            twin.run(uf.losses.Linear(gradients[: learner.rounds]))
            print(learner.to_bytes() == twin.to_bytes())
    """
    assert run_python(source, MALLOC_MMAP_THRESHOLD_="65536") == "True\n"


def test_autoufo_grows_only_with_its_rates():
    learner, losses = uf.AutoUFO(uf.Ball(20)), make_losses(1000, 20)
    sizes = {}
    for _ in range(30):
        learner.run(losses)
        sizes.setdefault(len(learner.experts()), set()).add(sys.getsizeof(learner))
    assert len(sizes) > 1 and all(len(seen) == 1 for seen in sizes.values())
