"""A million keys of `Regressor(2)`: their memory, and a save and a load."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import ufo_fast as uf

KEYS = 1_000_000


def report(step, start):
    held = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e9
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    seconds = time.process_time() - start
    print(f"{step:6} {seconds:5.1f} s   the process holds {held:.2f} GB, and at most {peak:.2f} GB")
    return held


def main(path):
    rng = np.random.default_rng(0)
    X, fleet = rng.normal(size=(3 * KEYS, 2)), uf.Fleet(uf.Regressor(2))
    start = time.process_time()
    for first in range(0, KEYS, 100_000):
        rows = X[3 * first : 3 * (first + 100_000)]
        fleet.run(first + np.arange(len(rows)) % 100_000, rows, rows.sum(1))
    assert report("run", start) < 5
    sample = {key: fleet[key].to_bytes() for key in range(0, KEYS, 997)}

    start = time.process_time()
    fleet.save(path)
    report("save", start)
    del fleet
    start = time.process_time()
    fleet = uf.load(path)
    assert report("load", start) < 5
    assert len(fleet) == KEYS and all(fleet[key].to_bytes() == sample[key] for key in sample)
    print(f"The file has {path.stat().st_size / 1e9:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "fleet.ufo"))
