"""How much more a search may do, and keep."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from rulesight.search import tuning

Key = TypeVar("Key")
Value = TypeVar("Value")
TIME_LIMIT, INTERRUPTED = "time limit", "interrupted"


@dataclass
class Clock:
    """The user's time limit, shared by all stages. ``stopped`` says what ended the work early."""

    deadline: float | None = None
    stopped: str | None = None

    @property
    def over(self) -> bool:
        if not self.stopped and self.deadline is not None and time.monotonic() > self.deadline:
            self.stopped = TIME_LIMIT
        return self.stopped is not None

    @property
    def overdue(self) -> bool:
        """Too late even for the first look, which any result needs."""
        return self.over and time.monotonic() > (self.deadline or 0) + tuning.GRACE_SECONDS


@dataclass
class Budget:
    """Effort is counted in array cells, not seconds, so that a result can be reproduced."""

    cells: float
    clock: Clock

    def grant(self, cells: float) -> None:
        """Makes sure that so many are left."""
        self.cells = max(self.cells, cells)

    def spend(self, cells: float) -> None:
        self.cells -= cells

    @property
    def exhausted(self) -> bool:
        return self.cells <= 0 or self.clock.over


class Cache(Generic[Key, Value]):
    """Forgets what was used longest ago, once its values take too much memory."""

    def __init__(self, size_of: Callable[[Value], int]) -> None:
        self._values: dict[Key, Value] = {}
        self._size_of, self._bytes = size_of, 0

    def get(self, key: Key, make: Callable[[], Value]) -> Value:
        if key in self._values:
            value = self._values[key] = self._values.pop(key)
            return value
        value = self._values[key] = make()
        self._bytes += self._size_of(value)
        while self._bytes > tuning.CACHED_BYTES and len(self._values) > 1:
            self._bytes -= self._size_of(self._values.pop(next(iter(self._values))))
        return value
