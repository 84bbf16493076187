"""What the fleet's tests send to other processes, which must be able to import it."""

import os
import pickle
import signal
from concurrent.futures import Executor, Future

import numpy as np


class Pickling(Executor):
    """All that another process would do, but for starting one."""

    def submit(self, task):
        future = Future()
        try:
            future.set_result(pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(task))())))
        except Exception as error:
            future.set_exception(pickle.loads(pickle.dumps(error)))
        return future


def clipped(x):
    return np.clip(x, -0.5, 0.5)


calls = 0


def dies_once(marker, x, row, gradient):
    """A squared distance. The first process to reach its fiftieth row kills itself there."""
    global calls
    calls += 1
    if marker and calls == 50 and not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    gradient[:] = x - row
    return gradient @ gradient / 2
