"""Fuzz the loader, with the checksum repaired, and play a few rounds on whatever it accepts.

    python tests/fuzzing.py --seconds 600 --seed 1

A panic, a non-finite action or a large allocation raises, and a hang is killed by SIGPROF. The
bytes that did it are left in the file that `--last` names. It needs Linux.
"""

import argparse
import math
import random
import signal
import struct
import tempfile
import time
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

import ufo_fast as uf
from fixture_cases import DIM, models
from learners import LEARNERS, SHAPES, make_domain, make_gradients
from processes import cap_memory
from saved_fixtures import FIXTURES, follow

HEADER = 12  # the magic number and the version
SPARE_MEMORY = 32 << 20
CPU_SECONDS_PER_CASE = 1.0
SIZES = [0, 5e-324, 1e-308, 1e-170, 1e-17, 0.5, 1, 2, 1e17, 1e154, 1e170, 1e288, 1.7e308, math.inf]
NUMBERS = [math.nan, *SIZES, *(-size for size in SIZES)]
FACTORS = [-1, 1e-100, 1e-9, 0.5, 0.999, 1.001, 2, 1e9, 1e100]
COUNTS = [0, 1, 2, 3, 9, 127, 128, 4000, 2**16, 2**28, 2**31, 2**32, 2**53, 2**63 - 1, 2**64 - 1]


def sealed(content):
    """Append the right checksum."""
    return bytes(content) + struct.pack("<I", zlib.crc32(content))


def varint(count):
    return bytes([count]) if count < 128 else bytes([count & 127 | 128]) + varint(count >> 7)


def originals():
    """Real saved states: young and old, in one dimension and in more."""
    for kind in LEARNERS:
        for shape in SHAPES:
            for dim, rounds in [(1, 5), (2, 0), (2, 1), (4, 60)]:
                learner = kind.build(make_domain(shape, dim))
                learner.run(uf.losses.Linear(make_gradients(rounds, dim)))
                yield learner.to_bytes()
    for _, model, updates, _ in models():
        for rows in [0, 1, 2, 10, 20, 40]:
            follow(model, updates[:rows])
            yield model.to_bytes()
    yield from (path.read_bytes() for path in sorted(FIXTURES.glob("*/*.ufo")))


def somewhere(content, rng):
    """Settings and counts come first, so early bytes are favoured."""
    return HEADER + int((len(content) - HEADER) * rng.random() ** rng.choice([1, 3]))


def change_number(content, rng):
    """Fields are not aligned, so look for eight bytes that read as an ordinary number."""
    for at in range(somewhere(content, rng), len(content) - 7):
        (old,) = struct.unpack_from("<d", content, at)
        if old == 0 or 1e-9 < abs(old) < 1e9:
            new = rng.choice([rng.choice(NUMBERS), old * rng.choice(FACTORS)])
            content[at : at + 8] = struct.pack("<d", new)
            return


def mutated(data, corpus, rng):
    content = bytearray(data[:-4])
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, span = somewhere(content, rng), rng.choice([1, 1, 2, 8, 24])
        match rng.randrange(10):
            case 0:
                content[at : at + span] = rng.randbytes(span)
            case 1:
                content[at : at + 1] = [byte ^ 1 << rng.randrange(8) for byte in content[at:][:1]]
            case 2 | 3:
                content[at : at + span] = varint(rng.choice(COUNTS))
            case 4:
                content[at : at + span] = content[at : at + span] * rng.choice([0, 2])
            case 5:
                other = rng.choice(corpus)[:-4]
                content[at:] = other[rng.choice([at, somewhere(other, rng)]) :]
            case _:
                change_number(content, rng)
    return sealed(content)


def play_learner(learner, rng):
    scale = getattr(learner, "lipschitz", None) or rng.choice([1e-6, 1, 1, 1e6])
    domain = getattr(learner, "domain", None)
    for _ in range(6):
        action = learner.predict()
        assert np.isfinite(action).all(), action
        assert domain is None or domain.contains(action), action
        with suppress(ValueError, OverflowError):
            learner.update([rng.uniform(-1, 1) / learner.dim * scale for _ in action])
    with suppress(OverflowError):
        assert not math.isnan(learner.regret_bound(radius=None if domain else 1.0))


def play_model(model, rng):
    width = model.n_experts if isinstance(model, uf.ForecastCombiner) else model.n_features
    for _ in range(6):
        x = [rng.gauss(0, 1) for _ in range(width or DIM)]
        if width is None:
            x = {"x": x[0], "word1": x[1], "id": rng.randrange(400), "shop": rng.choice("abcd")}
        # A mutated model may expect other kinds of cell, or other labels.
        with suppress(OverflowError, *[ValueError] * (width is None)):
            assert np.isfinite(follow(model, [(x, rng.randrange(2))])[0]).all()


def accepts(data, rng):
    try:
        subject = uf.from_bytes(data)
    except ValueError:
        return False
    for each in [subject[key] for key in subject] if isinstance(subject, uf.Fleet) else [subject]:
        with suppress(OverflowError):
            (play_learner if isinstance(each, uf.Learner) else play_model)(each, rng)
    assert repr(subject).startswith(type(subject).__name__) and subject.to_bytes()
    return True


def fuzz(seed, last, cases=math.inf, seconds=math.inf):
    """Count the inputs accepted and refused. This caps the process's memory for good."""
    rng, outcomes = random.Random(seed), Counter()
    corpus = list(originals())
    descendants = corpus.copy()  # Accepted inputs are mutated further, so changes pile up.
    cap_memory(SPARE_MEMORY)
    with open(last, "wb", buffering=0) as record:
        while outcomes.total() < cases and time.process_time() < seconds:
            slot = rng.randrange(len(corpus))
            parent = rng.choices([corpus[slot], descendants[slot]], [1, 20])[0]
            data = mutated(parent, corpus, rng)
            record.seek(0)
            record.truncate(record.write(data))
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CASE)
            accepted = accepts(data, rng)
            signal.setitimer(signal.ITIMER_PROF, 0)
            outcomes["accepted" if accepted else "refused"] += 1
            if accepted:
                descendants[slot] = data
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fuzz the loader.")
    parser.add_argument("--seconds", type=float, default=600, help="of processor time")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--last", default=Path(tempfile.gettempdir()) / "ufo-fuzz-last.ufo")
    options = parser.parse_args()
    print(f"Each input is written to {options.last} before it is tried.", flush=True)
    print("No fault:", dict(fuzz(options.seed, options.last, seconds=options.seconds)))
