"""Running a snippet in a new Python, for tests that cap, fork or kill their process."""

import os
import resource
import subprocess
import sys
import textwrap
from pathlib import Path

PATIENCE = 120  # seconds; only a hang takes this long


def run_python(source, *arguments, status=0, **variables):
    """Return what `source` prints. It has `sys`, `np` and `uf`, and can import from this folder."""
    prelude = "import sys, numpy as np, ufo_fast as uf\n"
    prelude += f"sys.path.append({str(Path(__file__).parent)!r})\n"
    result = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(source), *map(str, arguments)],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def mapped_bytes():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def cap_memory(spare):
    """Let this process map only `spare` more bytes than it has now."""
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes() + spare, hard))
