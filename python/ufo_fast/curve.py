"""An array that remembers the round at which each of its values was taken."""

from typing import Any, Self

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._blocks import Every, Rounds


class Curve(np.ndarray[Any, np.dtype[np.float64]]):
    """One value for each block of a run, with the `ends` and `every` of its trace.

    Arithmetic, indexing and pickling keep them. Whatever else changes the shape sets them to None.
    """

    ends: Rounds | None = None
    every: Every | None = None

    @classmethod
    def of(cls, values: Array, ends: Rounds | None, every: Every | None) -> Self:
        curve = np.asarray(values).view(cls)
        curve.ends, curve.every = ends, every
        return curve

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Curve) and source.shape == self.shape:
            self.ends, self.every = source.ends, source.every

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else super().__array_wrap__(array, context, False)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if isinstance(part, Curve) and self.ends is not None and self.ends.shape == self.shape:
            part.ends, part.every = self.ends[index], self.every
        return part

    def __reduce__(self) -> tuple[Any, ...]:
        return Curve.of, (np.asarray(self), self.ends, self.every)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
