"""Progress bars, for terminals and notebooks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(enabled: bool, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar by a count."""
    if not enabled:
        yield lambda count: None
        return
    try:
        from tqdm.auto import tqdm
        from tqdm.std import TqdmDefaultWriteLock
    except ImportError as error:
        raise ImportError("progress=True needs tqdm: pip install 'ufo-fast[progress]'") from error

    class Bar(tqdm):  # type: ignore[misc]
        # tqdm's usual lock is also between processes, and making it fixes their start method.
        _lock = TqdmDefaultWriteLock.th_lock
        monitor_interval = 0  # Its monitor is a thread that would outlive the call.

    scaled = total is None or total >= 1000
    with Bar(total=total, unit=unit, unit_scale=scaled, miniters=1) as bar:
        yield bar.update
