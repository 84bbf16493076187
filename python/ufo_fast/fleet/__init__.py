"""One independent copy of a learner or a model for each key."""

import contextlib
import copy
import functools
import os
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, Self

from ufo_fast import _core
from ufo_fast._arrays import Array
from ufo_fast._chunks import require_methods
from ufo_fast._copies import custom_domain, library_class
from ufo_fast.domains import Domain
from ufo_fast.fleet.data import Key, read_batch
from ufo_fast.fleet.playing import play_elsewhere, play_here
from ufo_fast.saving import Saved, from_bytes, restore_as

_fleets: "weakref.WeakValueDictionary[int, Fleet]" = weakref.WeakValueDictionary()


class Fleet(Saved):
    """A key is text or a whole number, and starts from `template` as it was given. Each key's
    results are those of a lone copy on its rows, bit for bit. Threads may share a fleet.

    >>> import ufo_fast as uf
    >>> fleet = uf.Fleet(uf.Regressor(1))
    >>> _ = fleet.run(["north", "south"] * 50, [[1.0]] * 100, [10, 70] * 50)
    >>> list(fleet), round(fleet.predict("south", [1.0])), fleet["north"].rounds
    (['north', 'south'], 70, 50)
    """

    def __init__(self, template: Any) -> None:
        if isinstance(template, Fleet):
            raise TypeError("a fleet holds learners or models, not fleets; join the keys instead")
        self._start(_core.Members(restore_as(library_class(template, "a fleet"), template)))

    def _start(self, members: _core.Members) -> None:
        self._members, self._template = members, members.template
        self._reset_turns()
        _fleets[id(self)] = self

    def _reset_turns(self) -> None:
        # Writers take turns, since a batch would overwrite what came while it played on copies.
        self._writers, self._is_writing = threading.RLock(), False

    @classmethod
    def _restore(cls, source: "bytes | Fleet", domain: Domain | None) -> Self:
        fleet = cls.__new__(cls)
        if isinstance(source, Fleet):
            fleet._start(source._members.copy())
        else:
            fleet._start(
                _core.Members.from_bytes(source, functools.partial(_template_from, domain))
            )
        return fleet

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        with self._writers:
            self._require_idle()
            try:
                self._is_writing = True
                yield
            finally:
                self._is_writing = False

    def _require_idle(self) -> None:
        if self._is_writing:
            raise RuntimeError("a signal handler or a callback cannot change a fleet in mid-call")

    @property
    def template(self) -> Any:
        """A copy of what a new key starts from."""
        return copy.copy(self._template)

    def predict(self, key: Key, *arguments: Any, **options: Any) -> Any:
        """As the template's `predict`. An unknown key gets its answer, and is not added."""
        return self._members.serving(key).predict(*arguments, **options)

    def predict_proba(self, key: Key, x: Any) -> Any:
        """As a classifier's `predict_proba`."""
        return self._members.serving(key).predict_proba(x)

    def update(self, key: Key, *arguments: Any, **options: Any) -> None:
        """As the template's `update`. A refusal changes nothing, and adds no key."""
        with self._writers:  # This is `_turn`, which as a call would cost more than most updates.
            self._require_idle()
            try:
                self._is_writing = True
                if (member := self._members.get(key)) is not None:
                    member.update(*arguments, **options)
                else:
                    (member := copy.copy(self._template)).update(*arguments, **options)
                    self._members.put([(key, member)])
            finally:
                self._is_writing = False

    def run(
        self,
        keys: Any,
        X: Any = None,
        y: Any = None,
        *,
        losses: Any = None,
        weights: Any = None,
        delay: int = 0,
        executor: Executor | None = None,
    ) -> Array:
        """`run(keys, X, y)` gives models' predictions, and `run(keys, losses)` learners' losses.

        Both are in the rows' order. `delay` counts a key's own rows. It uses every core, or the
        `executor`. After an error or Ctrl-C, nothing has changed. Other threads may predict and
        save meanwhile, and see the fleet as it was; their updates wait.
        """
        if losses is not None and X is not None:
            raise TypeError("run takes X or losses, not both")
        batch, data = read_batch(
            self._template, keys, X if losses is None else losses, y, weights, delay
        )
        if executor is not None:
            if hasattr(executor, "get_executor"):  # Dask's Client
                executor = executor.get_executor(pure=False)
            require_methods(executor, "executor", "submit")
        with self._turn(), data.explaining():
            if executor is None or isinstance(executor, ThreadPoolExecutor):
                outputs = play_here(self._members, batch, data, executor)
            else:
                outputs = play_elsewhere(self._members, batch, data, executor)
        return data.shaped(outputs)

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[Key]:
        """The keys that it has now, in the order that they came."""
        return iter(self._members.keys)

    def __contains__(self, key: object) -> bool:
        try:
            return self._members.get(key) is not None
        except (TypeError, ValueError):
            return False

    def __getitem__(self, key: Key) -> Any:
        """A copy of a key's learner or model."""
        if (member := self._members.get(key)) is None:
            raise KeyError(key)
        return copy.copy(member)

    def __delitem__(self, key: Key) -> None:
        with self._turn():
            if not self._members.remove(key):
                raise KeyError(key)

    def to_bytes(self) -> bytes:
        """Its whole state, which `from_bytes` restores in this release and every later one."""
        return self._members.to_bytes()

    def _save(self, path: str) -> None:
        self._members.save(path)

    def __getstate__(self) -> dict[str, Any] | None:
        """A subclass's own attributes."""
        ours = ("_members", "_template", "_writers", "_is_writing")
        return {name: value for name, value in vars(self).items() if name not in ours} or None

    def __reduce__(self) -> tuple[Any, ...]:
        saved = type(self), self.to_bytes(), custom_domain(self._template)
        return restore_as, saved, self.__getstate__()

    def __sizeof__(self) -> int:
        return self._members.__sizeof__()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._template!r}) with {len(self)} keys"


def _template_from(domain: Domain | None, data: bytes) -> Any:
    if _core.saved_kind(data) == "Fleet":
        raise ValueError("the saved state is damaged: a fleet's template is a fleet")
    return from_bytes(data, domain=domain)


def _after_fork() -> None:
    """A batch that another thread was playing never happened in the child."""
    for fleet in list(_fleets.values()):
        fleet._reset_turns()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
