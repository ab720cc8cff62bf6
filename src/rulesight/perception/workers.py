"""Shares batches of images out among the cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from rulesight.errors import RulesightError
from rulesight.perception.opencv import cv2

Result = TypeVar("Result")

FEWEST_JOBS_TO_FORK = 8
_MOST_WORKERS = 8
_forked_job: Callable[[int], Any]


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def results_of(job: Callable[[int], Result], count: int, device: str) -> Iterator[Iterator[Result]]:
    """Those of the jobs from 0 up to ``count``, in order. Each worker keeps to one core.

    Threads wait for the interpreter's lock half of the time, so many jobs go to processes where
    forking is safe. A fresh process would spend seconds on imports.
    """
    import torch

    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    workers = min(count, core_count(), _MOST_WORKERS)
    may_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    pool: Executor
    if may_fork and device == "cpu" and workers > 1 and count >= FEWEST_JOBS_TO_FORK:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _settle_in, (job,))
        job = _do_forked_job
    else:
        pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
    cv2.setNumThreads(1)
    try:
        yield pool.map(job, range(count))
    except BrokenExecutor:
        raise RulesightError(
            "A detecting process was killed, perhaps for lack of memory."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)


def _settle_in(job: Callable[[int], Any]) -> None:
    """A fork inherits the job, which cannot be pickled. Only its parent says when it ends."""
    import torch

    global _forked_job
    _forked_job = job
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_DFL)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _do_forked_job(number: int) -> Any:
    return _forked_job(number)
