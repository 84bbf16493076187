"""Check what differs between systems in an installed wheel: vector code, files and their errors."""

import doctest
import tempfile
from pathlib import Path

import ufo_fast as uf

examples = doctest.testmod(uf)
assert examples.attempted and not examples.failed

with tempfile.TemporaryDirectory() as folder:
    learner, path = uf.AutoUFO(uf.Ball(2)), Path(folder, "state")
    for _ in range(2):
        learner.update([1.0, -2.0])
        learner.save(path)
        assert uf.load(path).to_bytes() == learner.to_bytes()
    try:
        learner.save(Path(folder, "missing", "state"))
    except FileNotFoundError:
        print(f"The wheel works, with {uf.simd_level()} instructions.")
    else:
        raise AssertionError("saving into a missing folder did not fail")
