"""Progress on standard error: a bar on a terminal or in a notebook, and lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

LOG_SECONDS = 20


@contextmanager
def progress(
    description: str, total: float | None, done: float = 0, logged: bool = False
) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances by the amount given, from ``done``.

    Where standard error is redirected, only ``logged`` work shows its progress.
    """
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield _Log(description, total, done).advance if logged and total else lambda amount: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(description, total=total, completed=int(done))
        yield lambda amount: bars.advance(task, amount)


class _Log:
    """A line after the first step, after the last, and every so often in between."""

    def __init__(self, description: str, total: float, done: float) -> None:
        self._description, self._total, self._done = description, total, done
        self._last_line: tuple[float, float] | None = None

    def advance(self, amount: float) -> None:
        self._done += amount
        now, estimate = time.monotonic(), ""
        if self._last_line and self._done < self._total:
            then, done_then = self._last_line
            if now - then < LOG_SECONDS or self._done == done_then:
                return
            left = (self._total - self._done) * (now - then) / (self._done - done_then)
            estimate = f", {timedelta(seconds=round(left))} to go"
        line = f"{self._description}: {self._done:,.0f} of {self._total:,.0f}{estimate}"
        print(line, file=sys.stderr, flush=True)
        self._last_line = now, self._done
