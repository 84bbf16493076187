"""The convex sets that actions stay in."""

import copyreg
from collections.abc import Callable
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from ufo_fast import _core
from ufo_fast._arguments import Argument, call
from ufo_fast._arrays import Array
from ufo_fast._labels import labels, require_order, require_row_order


class Domain(_core.Domain):
    """A convex set that actions stay in."""

    __slots__ = ()
    _classes: ClassVar[dict[str, type["Domain"]]] = {}

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith("ufo_fast."):
            raise TypeError("a domain cannot be subclassed: learners would not call its methods")
        Domain._classes[cls.__name__] = cls

    @classmethod
    def _build(cls, **arguments: Any) -> Self:
        """Its coordinates take the labels of the first argument that has one for each."""
        domain = _core.Domain.__new__(cls, cls.__name__, **arguments)
        per_row = ("b_ub", "b_eq")
        found = {name: labels(arguments[name]) or () for name in arguments if name not in per_row}
        labelled = [name for name in found if len(found[name]) == domain.dim]
        for name in labelled:
            require_order(found[name], found[labelled[0]], name, labelled[0])
            domain.__setstate__(list(found[labelled[0]]))
        return domain

    def __reduce__(self) -> tuple[Any, ...]:
        build = copyreg.__newobj_ex__  # type: ignore[attr-defined]
        return build, (type(self), (), self._arguments()), self._column_labels

    def __repr__(self) -> str:
        (_, first), *rest = self._arguments().items()
        return call(type(self).__name__, [first], dict(rest))


def typed(native: _core.Domain) -> Domain:
    """The same set, as an instance of its own class."""
    return _core.Domain.__new__(Domain._classes[native._kind], native)


def _with_corners(domain: Domain) -> str:
    """The text of a call that starts with `lower` and `upper`."""
    rest = domain._arguments()
    lower, upper = rest.pop("lower"), rest.pop("upper")
    if (lower == lower[0]).all() and (upper == upper[0]).all():
        lower, upper, rest = float(lower[0]), float(upper[0]), {"dim": domain.dim} | rest
    return call(type(domain).__name__, [lower, upper], rest)


class Ball(Domain):
    """The points within `radius` of `center`, which is the origin by default."""

    __slots__ = ()
    radius = Argument[float]()

    def __new__(cls, dim: int, radius: float = 1.0, center: ArrayLike | None = None) -> Self:
        return cls._build(dim=dim, radius=radius, center=center)


class Box(Domain):
    """The points between `lower` and `upper`. If both are scalars, it needs `dim`."""

    __slots__ = ()
    lower = Argument[Array]()
    upper = Argument[Array]()

    def __new__(cls, lower: ArrayLike, upper: ArrayLike, dim: int | None = None) -> Self:
        return cls._build(lower=lower, upper=upper, dim=dim)

    def __repr__(self) -> str:
        return _with_corners(self)


class Simplex(Domain):
    """The points whose coordinates are at least 0 and sum to 1."""

    __slots__ = ()

    def __new__(cls, dim: int) -> Self:
        return cls._build(dim=dim)


class CappedSimplex(Domain):
    """The points between `lower` and `upper` that sum to `total`. Two scalar bounds need `dim`."""

    __slots__ = ()
    lower = Argument[Array]()
    upper = Argument[Array]()
    total = Argument[float]()

    def __new__(
        cls, lower: ArrayLike, upper: ArrayLike, dim: int | None = None, *, total: float = 1.0
    ) -> Self:
        return cls._build(lower=lower, upper=upper, dim=dim, total=total)

    def __repr__(self) -> str:
        return _with_corners(self)


class L1Ball(Domain):
    """The points with `sum(abs(x - center)) <= radius`. The centre is the origin by default."""

    __slots__ = ()
    radius = Argument[float]()

    def __new__(cls, dim: int, radius: float = 1.0, center: ArrayLike | None = None) -> Self:
        return cls._build(dim=dim, radius=radius, center=center)


class Polytope(Domain):
    """The points between `lower` and `upper` with `A_ub @ x <= b_ub` and `A_eq @ x == b_eq`.

    Constraints may be redundant or degenerate. `diameter` is an upper bound.
    """

    __slots__ = ()
    lower = Argument[Array]()
    upper = Argument[Array]()
    A_ub = Argument[Array | None]()
    b_ub = Argument[Array | None]()
    A_eq = Argument[Array | None]()
    b_eq = Argument[Array | None]()

    def __new__(
        cls,
        lower: ArrayLike,
        upper: ArrayLike,
        dim: int | None = None,
        *,
        A_ub: ArrayLike | None = None,
        b_ub: ArrayLike | None = None,
        A_eq: ArrayLike | None = None,
        b_eq: ArrayLike | None = None,
    ) -> Self:
        rows: dict[str, Any] = {}
        for kind, A, b in ("ub", A_ub, b_ub), ("eq", A_eq, b_eq):
            dense = A.toarray() if A is not None and hasattr(A, "toarray") else A
            pair = {f"A_{kind}": dense, f"b_{kind}": b}
            require_row_order(**pair)
            rows |= pair
        return cls._build(lower=lower, upper=upper, dim=dim, **rows)

    def __repr__(self) -> str:
        return _with_corners(self)


class CustomDomain(Domain):
    """A closed convex set within `radius` of `center`, known by its Euclidean projection.

    `project(x)` gets a new array, and returns the set's nearest point. If it raises, or returns
    what cannot be such a point, the call that needed it is refused and changes nothing. The
    attribute `center` is the projection of the argument.
    """

    __slots__ = ()
    radius = Argument[float]()

    def __new__(
        cls,
        project: Callable[[Array], ArrayLike],
        dim: int,
        *,
        radius: float,
        center: ArrayLike | None = None,
    ) -> Self:
        if not callable(project):
            raise TypeError(f"project must be callable, got {type(project).__name__}")
        if radius is None:
            raise TypeError("radius must be a number, got None")
        return cls._build(project=project, dim=dim, radius=radius, center=center)

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._arguments() | {"project": self._function, "projected_center": self.center}
        return restore_custom, (arguments,), self._column_labels

    def __repr__(self) -> str:
        name = getattr(self._function, "__qualname__", type(self._function).__name__)
        return call("CustomDomain", [], self._arguments()).replace("(", f"({name}, ", 1)


def restore_custom(arguments: dict[str, Any]) -> CustomDomain:
    """Pickles name this. It projects nothing, as the function's owner may be half loaded."""
    return CustomDomain._build(**arguments)
