"""Long runs, to show that nothing drifts: feasibility, the certificate, memory and the inverses.

    python benchmarks/soak.py [--fraction 0.01]

It needs Linux, mpmath and cargo, and exits with 1 if a check fails.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mpmath
import numpy as np

import ufo_fast as uf

DIM, CHUNK = 8, 10_000
LIPSCHITZ = 8.0  # No gradient of the stream is longer, on any of the domains.
BETA = 25 / 56
NEAR = 1e-6  # An action this near to the boundary is on it.
CURVATURE = ["cargo", "run", "-q", "--release", "-p", "ufo-core", "--example", "soak_curvature"]


class Arena(NamedTuple):
    domain: uf.Ball | uf.Box | uf.Simplex
    rounds: int


ARENAS = {
    "ball": Arena(uf.Ball(DIM), 10**8),
    "box": Arena(uf.Box(-0.35, 0.35, dim=DIM), 10**7),
    "simplex": Arena(uf.Simplex(DIM), 10**7),
}


class Check(NamedTuple):
    figure: str
    passed: bool


def stream(arena: Arena) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Least squares. The first 60% of the rows are nearly collinear, which is worst for the
    inverses. In the first 25% and the last 10%, the best action lies outside the domain."""
    rng = np.random.default_rng(0)
    axis = rng.normal(size=DIM)
    axis /= np.linalg.norm(axis)
    for start in range(0, arena.rounds, CHUNK):
        progress = start / arena.rounds
        X = rng.uniform(-0.35, 0.35, (CHUNK, DIM))
        if progress < 0.6:
            X = 1e-5 * X + rng.choice([-0.99, 0.99], (CHUNK, 1)) * axis
        best = arena.domain.center + (0.05 if 0.25 <= progress < 0.9 else 1.5) * axis
        yield X, X @ best + rng.choice([-1.0, 1.0], CHUNK)


def margins(arena: Arena, actions: np.ndarray) -> np.ndarray:
    """How far inside the boundary each action is: negative outside, and NaN if it is not finite."""
    if isinstance(arena.domain, uf.Ball):
        return arena.domain.radius - np.sqrt(np.einsum("ij,ij->i", actions, actions))
    if isinstance(arena.domain, uf.Box):
        return (arena.domain.upper - np.abs(actions)).min(axis=1)
    return actions.min(axis=1) - np.abs(actions.sum(axis=1) - 1)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Tally:
    """All that the checks need of a run, in constant memory."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.moments = np.zeros((DIM + 1, DIM + 1))
        self.total_loss, self.least_margin, self.binding = 0.0, np.inf, 0
        self.least_room, self.settled_memory, self.growth = np.inf, 0, 0

    def add(self, X: np.ndarray, y: np.ndarray, trace: uf.Trace, learner: uf.Learner) -> None:
        rows = np.column_stack([X, y])
        self.moments += rows.T @ rows
        self.total_loss += trace.total_loss
        margin = margins(self.arena, trace.actions)
        self.least_margin = np.minimum(self.least_margin, margin.min())
        self.binding += np.count_nonzero(margin < NEAR)
        if learner.rounds % (self.arena.rounds // 20) < CHUNK:
            self.least_room = np.minimum(self.least_room, learner.regret_bound() - self.regret())
            self.settled_memory = self.settled_memory or resident_bytes()
            self.growth = max(self.growth, resident_bytes() - self.settled_memory)

    def regret(self) -> float:
        # These few rows have the same total loss as the whole stream, at every action.
        values, vectors = np.linalg.eigh(self.moments)
        rows = (vectors * np.sqrt(values.clip(0))).T
        losses = uf.losses.Squared(rows[:, :-1], rows[:, -1])
        return self.total_loss - uf.best_in_hindsight(losses, self.arena.domain).total_loss

    def checks(self) -> list[Check]:
        enough = 10**6 if self.arena.rounds >= 10**7 else 1
        return [
            Check(f"least margin {self.least_margin:.1e}", self.least_margin > -1e-12),
            Check(f"{self.binding:,} on the boundary", self.binding >= enough),
            Check(f"regret at least {self.least_room:.3g} under its bound", self.least_room >= 0),
            Check(f"memory grew {self.growth / 2**20:.1f} MiB", self.growth < 4 << 20),
        ]


def play(learner: uf.Learner, tally: Tally) -> Iterator[np.ndarray]:
    """Play the whole stream, and yield each chunk's gradients."""
    for X, y in stream(tally.arena):
        trace = learner.run(uf.losses.Squared(X, y), record_actions=True)
        tally.add(X, y, trace, learner)
        yield 2 * (np.einsum("ij,ij->i", X, trace.actions) - y)[:, None] * X


def symmetric(triangle: list) -> mpmath.matrix:
    matrix = mpmath.zeros(DIM)
    for i, j, entry in zip(*np.tril_indices(DIM), triangle, strict=True):
        matrix[int(i), int(j)] = matrix[int(j), int(i)] = entry
    return matrix


def inverse_error(ufo: uf.UFO, sums: list[list[int]]) -> float:
    """The worst relative error of the saved inverses, against 50-digit ones of the exact sums."""
    rates = [expert.rate for expert in ufo.experts() if expert.family == "newton"]
    # The matrices come before the convex experts and the checksum: see docs/saved-state.md.
    end, size = -4 - 8 * (len(rates) + DIM + 1), 8 * len(rates) * len(sums[0])
    kept = np.frombuffer(ufo.to_bytes()[end - size : end], "<f8").reshape(len(rates), -1)
    diameter, errors = ufo.domain.diameter, []
    with mpmath.workdps(50):
        for rate, triangle, squares in zip(rates, kept.tolist(), sums, strict=True):
            curvature = symmetric(squares) * (mpmath.mpf(rate) * LIPSCHITZ / 2**48) ** 2
            exact = (mpmath.eye(DIM) / (BETA * diameter) ** 2 + curvature) ** -1
            if isinstance(ufo.domain, uf.Simplex):  # It is kept within the simplex's plane.
                across = exact * mpmath.ones(DIM, 1)
                exact -= across * across.T / sum(across)
            else:  # It is kept for a domain of diameter 1.
                exact /= diameter**2
            errors.append(mpmath.mnorm(symmetric(triangle) - exact, "f") / mpmath.mnorm(exact, "f"))
    return float(max(errors))


def soak_ufo(arena: Arena) -> list[Check]:
    """A twin in Rust takes the same gradients, and sums each Newton expert's matrix exactly."""
    learner, tally = uf.UFO(arena.domain, lipschitz=LIPSCHITZ, horizon=arena.rounds), Tally(arena)
    with tempfile.TemporaryDirectory() as folder:
        learner.save(path := Path(folder) / "twin.ufo")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*CURVATURE, path], cwd=Path(__file__).parent, **pipes) as twin:
            for gradients in play(learner, tally):
                twin.stdin.write(gradients.astype("<f8").tobytes())
            sums = json.loads(twin.communicate()[0])
        error = inverse_error(uf.load(path), sums)
    return [*tally.checks(), Check(f"inverse within {error:.1e}", error <= 1e-8)]


def soak_auto(arena: Arena) -> list[Check]:
    tally = Tally(arena)
    for _ in play(uf.AutoUFO(arena.domain), tally):
        pass
    return tally.checks()


def ctrl_c_latency(learner: uf.Learner) -> float:
    """Seconds from a SIGINT, one second into a run that binds its constraint, to the exception."""
    losses = uf.losses.Linear(np.random.default_rng(0).random((30_000, learner.dim)) / learner.dim)
    sent = []

    def interrupt() -> None:
        sent.append(time.perf_counter())
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Timer(1.0, interrupt).start()
    try:
        learner.run(iter(lambda: losses, None), every=10**6)
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]
    raise AssertionError("an endless run ended")


def soak_ctrl_c() -> list[Check]:
    domains = [uf.Ball(2), uf.Ball(64), uf.Ball(512), uf.Simplex(64), uf.Box(0, 1, dim=256)]
    worst = max(ctrl_c_latency(uf.UFO(domain, lipschitz=1, horizon=10**6)) for domain in domains)
    return [Check(f"stopped within {1e3 * worst:.0f} ms", worst <= 0.1)]


def report(title: str, checks: list[Check]) -> bool:
    figures = (check.figure + ("" if check.passed else " (FAILED)") for check in checks)
    print(f"{title}: {'; '.join(figures)}", flush=True)
    return all(check.passed for check in checks)


def main() -> None:
    parser = argparse.ArgumentParser(description="Play UFO and AutoUFO for a long time.")
    parser.add_argument("--fraction", type=float, default=1.0, help="of the full number of rounds")
    fraction = parser.parse_args().fraction
    passed = report("Ctrl-C", soak_ctrl_c())
    for name, soak in [("AutoUFO", soak_auto), ("UFO", soak_ufo)]:
        for shape, (domain, rounds) in ARENAS.items():
            arena = Arena(domain, max(round(fraction * rounds / CHUNK), 20) * CHUNK)
            passed &= report(f"{name}, {shape}, {arena.rounds:,} rounds", soak(arena))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
