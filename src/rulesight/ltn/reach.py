"""What a user's code can reach: whether it keeps a state, and whether torch's calls show it all."""

import contextlib
import functools
import itertools
import logging
import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_MOST_OBJECTS = 20_000
_NEAR_OBJECTS = 2_000  # for a search that is made at each call of a predicate
_VALUES = (type(None), type(...), int, float, complex, str, bytes, range, slice, np.generic)
_CONSTANTS = (*_VALUES, torch.dtype, torch.device, ModuleType, PurePath, logging.Logger)
_WITHOUT_PARTS = (*_CONSTANTS, Tensor, np.ndarray)
_CONTAINERS = (dict, list, tuple, set, frozenset, deque)
_LIBRARIES = sys.stdlib_module_names | {"rulesight", "torch", "numpy"}


def needs_real_tensors(code: object) -> bool:
    """Whether it may hand tensors to torch by a way that skips ``__torch_function__``."""
    return any(map(_skips_torch_function, _reached(code, _NEAR_OBJECTS)))


def _skips_torch_function(item: object) -> bool:
    if isinstance(item, type):
        return issubclass(item, torch.autograd.Function)
    if isinstance(item, FunctionType):
        return hasattr(item, "_torchdynamo_orig_callable")  # it comes from torch.compile
    if isinstance(item, (torch.jit.ScriptModule, torch.jit.ScriptFunction)):
        return True
    return isinstance(item, nn.Module) and bool(item._backward_hooks or item._backward_pre_hooks)


class State:
    """The random generators, and all that ``code`` reaches.

    What cannot be looked into, such as an iterator or too many objects, counts as changed.
    """

    def __init__(self, code: object) -> None:
        self._code = code
        self._items = _reached(code, _MOST_OBJECTS)  # held, so that no id is used again
        self._marks = [*_generators(), *map(_mark, self._items)]

    def has_changed(self) -> bool:
        return len(self._items) >= _MOST_OBJECTS or self._marks != State(self._code)._marks


def _generators() -> list[object]:
    states = [torch.get_rng_state()]
    if torch.cuda.is_initialized():
        states += torch.cuda.get_rng_state_all()
    _, key, *position = np.random.get_state()
    return [random.getstate(), position, *(np.asarray(one).tobytes() for one in (key, *states))]


def _mark(item: Any) -> object:
    """Differs once the item has changed, apart from changes within its parts."""
    if isinstance(item, _CONSTANTS):
        return item
    if isinstance(item, _CONTAINERS):
        return len(item)
    if isinstance(item, Tensor):
        with contextlib.suppress(RuntimeError, ValueError):  # not every kind of tensor has a sum
            # Writing through ``data`` leaves the version as it was.
            return id(item), item.is_inference() or item._version, item.detach().sum().item()
        return object()
    if isinstance(item, np.ndarray):
        return hash(item.tobytes()) if item.size <= _MOST_OBJECTS else id(item)
    return object() if _parts(item) is None else id(item)


def _reached(root: object, limit: int) -> list[Any]:
    """By attributes, closures and globals, the nearest first."""
    items, opened = [root], set()
    for item in items:  # which grows meanwhile
        if not isinstance(item, _WITHOUT_PARTS) and id(item) not in opened:
            opened.add(id(item))
            items += itertools.islice(_parts(item) or (), limit - len(items))
    return items


def _parts(item: Any) -> Iterable[Any] | None:
    """None where they are hidden."""
    if isinstance(item, dict):
        return itertools.chain(item, item.values())
    if isinstance(item, _CONTAINERS):
        return item
    if isinstance(item, FunctionType):
        return _used_by(item)
    if isinstance(item, MethodType | BuiltinFunctionType):
        return [item.__self__, getattr(item, "__func__", None)]
    if isinstance(item, functools.partial):
        return [item.func, item.args, item.keywords]
    if isinstance(item, type):
        return _class_attributes(item)
    if isinstance(item, Iterator | random.Random) or not hasattr(item, "__dict__"):
        return None
    return [*vars(item).values(), type(item)]


def _used_by(function: FunctionType) -> list[Any]:
    used = [function.__defaults__, function.__kwdefaults__, vars(function)]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not assigned yet
            used.append(cell.cell_contents)
    if _is_users(function.__module__):
        names = list(_names(function.__code__))
        used += map(function.__globals__.get, names)
        for item in used.copy():
            if isinstance(item, ModuleType) and _is_users(item.__name__):  # as in config.epoch
                used += map(vars(item).get, names)
    return used


def _class_attributes(kind: type) -> list[Any]:
    return [
        value
        for base in kind.__mro__
        if _is_users(base.__module__)
        for name, value in vars(base).items()
        if isinstance(value, FunctionType)
        or not (name.startswith(("__", "_abc")) or hasattr(value, "__get__"))
    ]


def _is_users(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
