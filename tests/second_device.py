"""A pretended accelerator: its tensors live in main memory, but are as strict as real ones."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

NAME = "mps"
DEVICE, CPU = torch.device(NAME, 0), torch.device("cpu")
_ACROSS_DEVICES = ("copy_", "_has_compatible_shallow_copy_type", "__set__", "backward")


class DeviceFault(BaseException):
    """Not an Exception, so that no handler in the product can swallow it."""


class SecondDevice(TorchFunctionMode):
    """Fails on mixed tensors, on NumPy's access and on float64. ``calls`` counts its work."""

    calls = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        if name == "_parse_to":
            return function(*arguments, **options)
        if name == "__get__":
            return _attribute(function, arguments[0])
        tensors = _tensors((arguments, options))
        there = [*map(_is_there, tensors)]
        if name in ("to", "cpu", "type_as"):
            return _moved(name, *arguments, **options)
        if options.get("device") is not None:
            wanted = torch.device(options["device"]).type == NAME
            result = function(*arguments, **options | {"device": CPU} if wanted else options)
            return _placed(result, wanted, tensors)
        if not any(there):
            return function(*arguments, **options)
        self.calls += 1
        if name in ("numpy", "__array__"):
            raise DeviceFault("NumPy cannot read a tensor on the device; call .cpu() first")
        _check_together(name, arguments, tensors, there)
        result = function(*arguments, **options)
        for one in _tensors(result) if name != "copy_" else ():
            _mark(one)
        return result


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _is_there(tensor):
    return getattr(tensor.untyped_storage(), "on_second_device", False)


def _mark(tensor):
    if tensor.dtype == torch.float64:
        raise DeviceFault("the device has no float64")
    tensor.untyped_storage().on_second_device = True
    return tensor


def _attribute(getter, tensor):
    name, there = getter.__self__.__name__, _is_there(tensor)
    if there and name in ("device", "is_cpu"):
        return DEVICE if name == "device" else False
    value = getter(tensor)
    return _mark(value) if there and name == "grad" and value is not None else value


def _placed(result, there, sources):
    """A tensor that changes its device is a copy."""
    memory = result.untyped_storage()
    shared = any(memory is one.untyped_storage() and _is_there(one) != there for one in sources)
    if shared or not memory.resizable():
        result = result.clone()
    return _mark(result) if there else result


def _moved(name, tensor, *arguments, **options):
    if name == "cpu":
        return _placed(tensor, False, [tensor]) if _is_there(tensor) else tensor
    if arguments and isinstance(arguments[0], torch.Tensor):
        there, dtype = _is_there(arguments[0]), arguments[0].dtype
    else:
        options.pop("copy", None)
        device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
        there = _is_there(tensor) if device is None else device.type == NAME
    return _placed(tensor.to(dtype or tensor.dtype), there, [tensor])


def _check_together(name, arguments, tensors, there):
    if name in _ACROSS_DEVICES:
        return
    if name in ("__getitem__", "__setitem__") and there[0]:
        if not _tensors(arguments[1]):
            return  # a slice is copied to, from anywhere
        tensors = _tensors(arguments[2:])  # and indexes may stay on the CPU
    if any(one.ndim and not _is_there(one) for one in tensors):
        raise DeviceFault(f"{name} mixes tensors of two devices")
