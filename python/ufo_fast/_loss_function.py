"""A user's loss function, made ready for the core. numba is imported only if the user has."""

import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ufo_fast._arrays import Array

Function = Callable[[Array, Array, Array], float]


class LossFunction(NamedTuple):
    """What the user gave, what Python calls, and the `numba.cfunc` that native code calls."""

    given: Function
    call: Function
    entry: Any = None

    @property
    def address(self) -> int | None:
        return None if self.entry is None else int(self.entry.address)

    @property
    def name(self) -> str:
        return getattr(self.given, "__qualname__", type(self.given).__qualname__)


_compiled: WeakKeyDictionary[Function, tuple[Function, Any]] = WeakKeyDictionary()


def loss_function(function: Function) -> LossFunction:
    if not callable(function):
        raise TypeError(f"function must be callable, got {type(function).__name__}")
    if not is_njit(function):
        return LossFunction(function, function)
    if function not in _compiled:
        _compiled.setdefault(function, compile_entry(function))
    return LossFunction(function, *_compiled[function])


def is_njit(value: Any) -> bool:
    numba = sys.modules.get("numba.extending")
    return bool(numba and numba.is_jitted(value) and not value.targetoptions.get("forceobj"))


def compile_entry(function: Function) -> tuple[Function, Any]:
    """The function with its indices checked, and a cfunc around that. `custom.rs` calls it."""
    from numba import carray, cfunc, errors, types

    checked = with_bounds_checks(function, {})

    def entry(x: Any, row: Any, gradient: Any, dim: int, width: int, loss: Any) -> int:
        # An exception that left a cfunc would take the GIL to print itself, and be lost.
        try:
            loss[0] = checked(carray(x, dim), carray(row, width), carray(gradient, dim))
        except Exception:
            return 0
        return 1

    numbers = types.CPointer(types.float64)
    signature = types.int32(numbers, numbers, numbers, types.intp, types.intp, numbers)
    try:
        return checked, cfunc(signature)(entry)
    except errors.NumbaError as error:
        raise TypeError(
            "function must compile as function(x, row, gradient), taking three float64 vectors "
            "and returning the loss"
        ) from error


def with_bounds_checks(function: Any, done: dict[Any, Any]) -> Any:
    """An njit function built again, with those that it names, to raise at an index out of bounds.

    numba checks none by default, and a function does not pass the option on to those it calls.
    """
    import numba

    if function in done:
        return done[function]
    source = function.py_func
    scope, cells = {"__name__": source.__module__}, source.__closure__ or ()
    own_cells = tuple(CellType() for _ in cells)
    body = FunctionType(source.__code__, scope, source.__name__, source.__defaults__, own_cells)
    # Parallel loops check no indices.
    options = function.targetoptions | {"boundscheck": True, "parallel": False}
    checked = done[function] = numba.jit(locals=function.locals, **options)(body)
    names = names_in(source.__code__)

    def rebuilt(value: Any) -> Any:
        if isinstance(value, ModuleType):
            helpers = [name for name in names if is_njit(vars(value).get(name))]
            if helpers:
                module = ModuleType(value.__name__)
                vars(module).update(vars(value))
                vars(module).update({name: rebuilt(vars(value)[name]) for name in helpers})
                return module
        return with_bounds_checks(value, done) if is_njit(value) else value

    known = source.__globals__
    scope.update({name: rebuilt(known[name]) for name in names if name in known})
    for own, cell in zip(own_cells, cells, strict=True):
        own.cell_contents = rebuilt(cell.cell_contents)
    if not function._can_compile:  # It was given signatures, and they may convert its numbers.
        for signature in function.nopython_signatures:
            checked.compile(signature)
        checked.disable_compile()
    return checked


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that it reads, inner functions included."""
    inner = (names_in(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*inner)
