"""Running a snippet in a new Python, for tests that cap, fork or kill their process."""

import os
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
