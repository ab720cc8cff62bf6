"""Imports ultralytics. Nothing else does."""

import functools
import os
import tempfile
from types import ModuleType
from unittest import mock

import numpy as np
import torch
from PIL import Image

from rulesight.perception.opencv import cv2


@functools.cache
def import_tasks() -> ModuleType:
    """Imports ultralytics offline and silent, and undoes what it does to the process."""
    torch.get_num_threads()  # Fixes the count before ultralytics can set OMP_NUM_THREADS.
    opencv_threads, open_image, save = cv2.getNumThreads(), Image.open, torch.save
    with tempfile.TemporaryDirectory() as settings_folder:
        environment = {
            "YOLO_OFFLINE": "1",
            "YOLO_AUTOINSTALL": "0",
            "YOLO_VERBOSE": "0",
            "YOLO_CONFIG_DIR": settings_folder,
            "ULTRALYTICS_SAFE_LOAD": "1",
        }
        with (
            mock.patch.dict(os.environ, environment),
            np.printoptions(),
            torch._tensor_str.printoptions(),
        ):
            from ultralytics.nn import tasks
    cv2.setNumThreads(opencv_threads)
    Image.open, torch.save = open_image, save
    return tasks
