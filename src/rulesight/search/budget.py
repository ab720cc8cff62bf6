"""How much more a search may do."""

import time
from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass
class Budget:
    """Effort is counted in array cells, not seconds, so that a result can be reproduced."""

    cells: float
    clock: Clock
    advance: Callable[[float], None] = lambda cells: None

    def spend(self, cells: float) -> None:
        self.cells -= cells
        self.advance(cells)

    @property
    def exhausted(self) -> bool:
        return self.cells <= 0 or self.clock.over
