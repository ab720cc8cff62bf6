"""The ``rulesight`` command: argument handling and printing.

Each command imports what it needs when it runs, so that ``--help`` and ``show`` skip torch.
"""

import gc
import signal
import sys

_STOPPED_BY = 128  # plus the signal's number is the exit status, as in a shell
_STOPPING = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def main() -> None:
    """Ctrl-C, SIGTERM and a closed terminal unwind the command, which removes its scratch files."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(_STOPPED_BY + number)

    heeded = [n for n in _STOPPING if signal.getsignal(n) != signal.SIG_IGN]
    try:
        for number in heeded:
            signal.signal(number, stop)
        # Imports and scenes files make millions of lasting objects, which collecting only slows.
        gc.set_threshold(500_000)
        from rulesight.cli.application import run  # late, so that Ctrl-C is heeded meanwhile

        run()
    except (KeyboardInterrupt, Exception):
        if not received:
            raise
        # An import that is cut short raises errors of all kinds.
        sys.exit(_STOPPED_BY + received[0])
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
        gc.freeze()
