"""Sequences of losses, evaluated in Rust. Row t of the matrix is round t's loss.

Below, `a` is that row. Every class takes `l2`, which adds `l2/2 |x|^2`. At a kink the derivative
is taken from the right in `a.x`. A loss checks its arrays once, and keeps a read-only copy.
With `copy=False` it borrows those that are C-ordered float64, and sees later writes to them.
All but `Quadratic` and `Custom` take a SciPy sparse matrix too, and keep it as a `csr_array`.

>>> losses = Squared([[1, 0], [1, 1]], [1, 3])
>>> losses.value(1, [1, 1]), losses.gradient(1, [1, 1])
(1.0, array([-2., -2.]))
"""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast import _core
from ufo_fast._arrays import Array, read_only
from ufo_fast._loss_function import Function, loss_function

__all__ = [
    "Absolute",
    "Custom",
    "Hinge",
    "Huber",
    "Linear",
    "LogWealth",
    "Logistic",
    "Loss",
    "Poisson",
    "Quadratic",
    "Quantile",
    "Squared",
]


class Loss(_core.Loss):
    """The base of all losses: `len`, slices, `value`, `gradient`, `values` and `lipschitz`."""

    __slots__ = ()

    def _arrays(self) -> tuple[Array, ...]:
        # The target of a single row may have come as a scalar, and any as a frame's column.
        return (self._rows,) if self._targets is None else (self._rows, self._targets.reshape(-1))

    def _options(self) -> dict[str, float]:
        return {**self._arguments, "l2": self.l2}

    def _formula(self) -> tuple[str, dict[str, float]]:
        """What tells it from other losses on the same arrays."""
        kind: type = type(self)
        while kind.__module__ != __name__:  # A user's subclass has its base's formula.
            kind = next(base for base in kind.__bases__ if issubclass(base, Loss))
        return kind.__name__, self._options()

    def _constructor(self) -> Any:
        """What takes the arrays and the options."""
        return type(self)

    def _on(self, *arrays: Any, copy: bool) -> Self:
        """The same formula on other arrays."""
        other: Self = self._constructor()(*arrays, **self._options(), copy=copy)
        if labels := self._column_labels:
            other.__setstate__(labels)
        return other

    def __getitem__(self, rows: slice) -> Self:
        if not isinstance(rows, slice):
            raise TypeError(f"losses take a slice, such as [t : t + 1], got {rows!r}")
        return self._on(*(array[rows] for array in self._arrays()), copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._arrays(), *self._options().values()), self._column_labels

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options().items())
        return f"<{type(self).__name__}: {len(self)} rounds, dim={self.dim}{options}>"


class Linear(Loss):
    """`g.x`, for each row g of `gradients`."""

    __slots__ = ()

    def __new__(cls, gradients: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "Linear", gradients, None, l2, copy)

    @property
    def gradients(self) -> Array:
        return self._rows


class Quadratic(Loss):
    """`0.5 |x - c|^2`, for each row c of `centers`."""

    __slots__ = ()

    def __new__(cls, centers: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "Quadratic", centers, None, l2, copy)

    @property
    def centers(self) -> Array:
        return self._rows


class LogWealth(Loss):
    """`-ln(r.x)`, for each row r of `price_ratios`. It is a `ValueError` where `r.x <= 0`."""

    __slots__ = ()

    def __new__(cls, price_ratios: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "LogWealth", price_ratios, None, l2, copy)

    @property
    def price_ratios(self) -> Array:
        return self._rows


class _Supervised(Loss):
    __slots__ = ()

    @property
    def X(self) -> Array:
        return self._rows

    @property
    def y(self) -> Array:
        return self._arrays()[1]


class Squared(_Supervised):
    """`(a.x - y)^2`"""

    __slots__ = ()

    def __new__(cls, X: ArrayLike, y: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "Squared", X, y, l2, copy)


class Absolute(_Supervised):
    """`abs(a.x - y)`"""

    __slots__ = ()

    def __new__(cls, X: ArrayLike, y: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "Absolute", X, y, l2, copy)


class Huber(_Supervised):
    """With `r = a.x - y`: `r^2/2` within `delta`, and `delta (abs(r) - delta/2)` beyond it."""

    __slots__ = ()

    def __new__(
        cls, X: ArrayLike, y: ArrayLike, delta: float = 1.0, l2: float = 0.0, *, copy: bool = True
    ) -> Self:
        return super().__new__(cls, "Huber", X, y, l2, copy, delta=delta)

    @property
    def delta(self) -> float:
        return self._arguments["delta"]


class Quantile(_Supervised):
    """With `r = a.x - y`: `max(-quantile r, (1 - quantile) r)`."""

    __slots__ = ()

    def __new__(
        cls, X: ArrayLike, y: ArrayLike, quantile: float, l2: float = 0.0, *, copy: bool = True
    ) -> Self:
        return super().__new__(cls, "Quantile", X, y, l2, copy, quantile=quantile)

    @property
    def quantile(self) -> float:
        return self._arguments["quantile"]


class Poisson(_Supervised):
    """`exp(a.x) - y a.x`, for counts or rates `y >= 0` whose mean is `exp(a.x)`."""

    __slots__ = ()

    def __new__(cls, X: ArrayLike, y: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "Poisson", X, y, l2, copy)


class _Labelled(_Supervised):
    __slots__ = ()

    @property
    def y(self) -> Array:
        """The labels, as -1 and +1."""
        return read_only(np.where(super().y > 0, 1.0, -1.0))


class Logistic(_Labelled):
    """`ln(1 + exp(-y a.x))`. Labels may be -1/+1, 0/1 or booleans."""

    __slots__ = ()

    def __new__(cls, X: ArrayLike, y: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "Logistic", X, y, l2, copy)


class Hinge(_Labelled):
    """`max(0, 1 - y a.x)`. Labels may be -1/+1, 0/1 or booleans."""

    __slots__ = ()

    def __new__(cls, X: ArrayLike, y: ArrayLike, l2: float = 0.0, *, copy: bool = True) -> Self:
        return super().__new__(cls, "Hinge", X, y, l2, copy)


class Custom(Loss):
    """Your own loss: `function(x, row, gradient)` fills `gradient` and returns the loss.

    `rows` has a row of any width for each round, and x has `dim` coordinates. A `numba.njit`
    function runs inside the Rust loop, without the GIL. `strong_convexity` is a modulus that the
    function has on every row.

    >>> def exponential(x, row, gradient):
    ...     loss = np.exp(-row @ x)
    ...     gradient[:] = -loss * row
    ...     return loss
    >>> losses = Custom(exponential, [[1, 2], [3, 4]], dim=2)
    >>> losses.value(1, [0, 0]), losses.gradient(1, [0, 0])
    (1.0, array([-3., -4.]))
    """

    __slots__ = ()

    def __new__(
        cls,
        function: Function,
        rows: ArrayLike,
        *,
        dim: int,
        l2: float = 0.0,
        strong_convexity: float = 0.0,
        copy: bool = True,
    ) -> Self:
        ready = loss_function(function)
        return super().__new__(
            cls, ready, rows, None, l2, copy, dim=dim, strong_convexity=strong_convexity
        )

    @property
    def function(self) -> Function:
        return self._function.given

    @property
    def rows(self) -> Array:
        return self._rows

    def _formula(self) -> tuple[str, dict[str, float]]:
        return self._function.name, self._options()

    def _constructor(self) -> Any:
        return functools.partial(type(self), self.function)

    def __reduce__(self) -> tuple[Any, ...]:
        options: dict[str, Any] = self._options()
        build = functools.partial(type(self), **options)
        return build, (self.function, self.rows), self._column_labels

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The function is fixed, and may be one that cannot be copied."""
        return self._on(self.rows, copy=True)

    def __repr__(self) -> str:
        name = self._function.name
        return f"<{type(self).__name__}: {name}, {len(self)} rounds, dim={self.dim}, l2={self.l2}>"
