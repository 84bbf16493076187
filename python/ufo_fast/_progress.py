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
    except ImportError as error:
        raise ImportError("progress=True needs tqdm: pip install 'ufo-fast[progress]'") from error
    with tqdm(total=total, unit=unit, unit_scale=total is None or total >= 1000) as bar:
        yield bar.update
