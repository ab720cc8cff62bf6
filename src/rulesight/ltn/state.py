"""Tells whether running some code changed anything that it can reach."""

import contextlib
import functools
import logging
import random
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

_MOST_OBJECTS = 20_000
_VALUES = (type(None), type(...), int, float, complex, str, bytes, range, slice, np.generic)
_FIXED = (torch.dtype, torch.device, ModuleType, PurePath, logging.Logger)


class State:
    """The random generators, and what ``root`` reaches by attributes, closures and globals.

    What cannot be looked into, such as an iterator or too many objects, counts as changed.
    """

    def __init__(self, root: object) -> None:
        self._root = root
        self._marks = _marks(root)

    def has_changed(self) -> bool:
        return self._marks is None or self._marks != _marks(self._root)


def _marks(root: object) -> list[object] | None:
    marks: list[object] = [random.getstate(), torch.get_rng_state().numpy().tobytes()]
    if torch.cuda.is_initialized():
        marks.append(torch.cuda.get_rng_state().numpy().tobytes())
    _, key, *position = np.random.get_state()
    marks += [np.asarray(key).tobytes(), position]

    waiting: list[Any] = [root]
    seen: dict[int, object] = {}  # holds the objects, so that no id is used again
    while waiting:
        item = waiting.pop()
        if isinstance(item, _VALUES + _FIXED):
            marks.append(item)
        elif id(item) not in seen:
            seen[id(item)] = item
            if isinstance(item, Tensor):
                marks.append((id(item), item.is_inference() or item._version))
            elif isinstance(item, np.ndarray):
                marks.append(id(item) if item.size > _MOST_OBJECTS else item.tobytes())
            elif (contents := _contents(item)) is not None:
                marks.append(len(contents))
                waiting += contents
            else:
                return None
        if len(marks) + len(waiting) > _MOST_OBJECTS:
            return None
    return marks


def _contents(item: Any) -> list[Any] | None:
    if isinstance(item, dict):
        return [*item, *item.values()]
    if isinstance(item, list | tuple | set | frozenset | deque):
        return list(item)
    if isinstance(item, FunctionType):
        return _reached_by(item)
    if isinstance(item, MethodType):
        return [item.__self__, item.__func__]
    if isinstance(item, BuiltinFunctionType):
        return [item.__self__]
    if isinstance(item, functools.partial):
        return [item.func, item.args, item.keywords]
    if isinstance(item, type):
        return _class_attributes(item)
    if isinstance(item, Iterator | random.Random) or not hasattr(item, "__dict__"):
        return None
    return [*vars(item).values(), type(item)]


def _reached_by(function: FunctionType) -> list[Any]:
    reached = [function.__defaults__, function.__kwdefaults__, vars(function)]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not assigned yet
            reached.append(cell.cell_contents)
    if _is_users(function):
        reached += map(function.__globals__.get, _names(function.__code__))
    return reached


def _class_attributes(kind: type) -> list[Any]:
    return [
        value
        for base in filter(_is_users, kind.__mro__)
        for name, value in vars(base).items()
        if isinstance(value, FunctionType)
        or not (name.startswith(("__", "_abc")) or hasattr(value, "__get__"))
    ]


def _is_users(code: type | FunctionType) -> bool:
    package = (code.__module__ or "").partition(".")[0]
    return package not in ("rulesight", "torch") and package not in sys.stdlib_module_names


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
