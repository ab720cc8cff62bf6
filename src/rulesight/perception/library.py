"""Imports ultralytics. Nothing else does.

Ultralytics fixes its settings, logging and use of the network when it is imported. So we import a
copy for ourselves, offline and silent, and keep it out of ``sys.modules``: a program that imports
ultralytics later gets a fresh one. If the program has one already, we use that as it is, and call
nothing in it that logs or goes online.
"""

import io
import logging
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from types import ModuleType
from unittest import mock

import numpy as np
import torch
from PIL import Image

from rulesight.perception.opencv import cv2

_QUIET_AND_OFFLINE = {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_VERBOSE": "0",
    "ULTRALYTICS_SAFE_LOAD": "1",
}
_PATCHED = [(Image, "open"), (torch, "save"), (cv2, "imread"), (cv2, "imwrite"), (cv2, "imshow")]
_CONFIGURED_LOGGERS = ("ultralytics", "sentry_sdk", "coremltools")

_own_modules: dict[str, ModuleType] = {}
_lock = threading.RLock()


def import_tasks() -> ModuleType:
    """``ultralytics.nn.tasks``, for building and running models."""
    with importable_tasks() as tasks:
        return tasks


@contextmanager
def importable_tasks() -> Iterator[ModuleType]:
    """Like `import_tasks`, for work that finds classes by name, as pickling does."""
    with _lock, ExitStack() as stack:
        if "ultralytics" not in sys.modules:
            sys.modules.update(_own_modules)
            stack.callback(_hide_own_modules)
            stack.enter_context(_process_unchanged())
        from ultralytics.nn import tasks

        yield tasks


def _hide_own_modules() -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] == "ultralytics":
            _own_modules[name] = sys.modules.pop(name)


@contextmanager
def _process_unchanged() -> Iterator[None]:
    """Gives ultralytics our settings, and afterwards undoes what its import does to others."""
    torch.get_num_threads()  # Fixes the count before ultralytics can set OMP_NUM_THREADS.
    with ExitStack() as stack:
        settings_folder = stack.enter_context(tempfile.TemporaryDirectory())
        for temporary in (
            mock.patch.dict(os.environ, _QUIET_AND_OFFLINE, YOLO_CONFIG_DIR=settings_folder),
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(),
            np.printoptions(),
            torch._tensor_str.printoptions(),
        ):
            stack.enter_context(temporary)
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        for module, name in _PATCHED:
            stack.callback(setattr, module, name, getattr(module, name))
        for logger in map(logging.getLogger, _CONFIGURED_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            stack.callback(setattr, logger, "handlers", list(logger.handlers))
            stack.callback(setattr, logger, "propagate", logger.propagate)
        yield
