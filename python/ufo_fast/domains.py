"""The convex sets that actions stay in."""

import copyreg
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from ufo_fast import _core
from ufo_fast._arguments import Argument, call
from ufo_fast._arrays import Array
from ufo_fast._labels import labels, require_order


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
        found = {name: labels(value) or () for name, value in arguments.items()}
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
        lower, upper = self.lower, self.upper
        if (lower == lower[0]).all() and (upper == upper[0]).all():
            return call("Box", [float(lower[0]), float(upper[0])], {"dim": self.dim})
        return call("Box", [lower, upper], {})


class Simplex(Domain):
    """The points whose coordinates are at least 0 and sum to 1."""

    __slots__ = ()

    def __new__(cls, dim: int) -> Self:
        return cls._build(dim=dim)
