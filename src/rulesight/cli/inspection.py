"""show, explain, report and export."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
