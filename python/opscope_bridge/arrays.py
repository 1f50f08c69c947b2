"""A kernel's view of opscope's tensors, as PyTorch's or NumPy's arrays. Nothing is copied."""

from __future__ import annotations

import ctypes
import importlib
from abc import ABC, abstractmethod
from typing import Any

from opscope_bridge.failures import Refusal

Lent = dict[str, Any]
"""A tensor as the worker describes it. It stays alive until its DLPack deleter is called."""

ELEMENT_TYPES = {
    "f32": "float32",
    "tf32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "f8": "float8_e4m3fn",
    "s8": "int8",
    "u8": "uint8",
    "s16": "int16",
    "s32": "int32",
    "s64": "int64",
    "bool": "bool",
}


class Loan:
    """Keeps a lent tensor's memory alive, unless DLPack has taken that over."""

    def __init__(self, lent: Lent) -> None:
        self.lent = lent
        self.is_owner = True
        self.deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lent["deleter"])

    def __del__(self) -> None:
        if self.is_owner:
            self.deleter(self.lent["managed"])


class Arrays(ABC):
    """One array package."""

    package: str

    def __init__(self) -> None:
        self.module: Any = importlib.import_module(self.package)

    @abstractmethod
    def devices(self) -> list[str]:
        """Those on which it can compute here."""

    @abstractmethod
    def view(self, loan: Loan, is_writable: bool) -> Any:
        """An array over the tensor's own memory."""

    @abstractmethod
    def require_like(self, result: Any, model: Any) -> None:
        """Refuses a result that is not a plain array, or is not on the model's device."""

    @abstractmethod
    def is_laid_out_like(self, result: Any, model: Any) -> bool:
        """Whether a result with the model's shape can be read as the model's memory would be."""

    @abstractmethod
    def address(self, array: Any) -> int:
        """Of its first element."""

    @staticmethod
    def element_of(lent: Lent) -> str:
        return ELEMENT_TYPES[lent["dtype"]]

    def configure(self, request: dict[str, Any]) -> None:  # noqa: B027
        """Sets what is global in the package for the problem of a request to bind."""


def same_strides(shape: Any, one: Any, other: Any) -> bool:
    """An axis of one element may have any stride."""
    return bool(one == other) or all(n == 1 or one[i] == other[i] for i, n in enumerate(shape))


def lazy_object(result: Any, wanted: str) -> Refusal:
    if type(result).__name__ == "ndarray":
        return Refusal('it returned an array of NumPy, and so its file needs `arrays = "numpy"`')
    return Refusal(
        f"it returned {type(result).__name__}, and only a plain {wanted} is accepted, since "
        "anything else could put off its work. Return one, or take the keyword `out` and fill that"
    )


class NumpyArrays(Arrays):
    package = "numpy"

    def devices(self) -> list[str]:
        return ["cpu"]

    def view(self, loan: Loan, is_writable: bool) -> Any:
        # Before version 2.1, NumPy makes all that comes by DLPack read-only.
        lent = loan.lent
        if lent["dtype"] in ("bf16", "f8"):
            raise NotImplementedError(f"NumPy has no {lent['dtype']}")
        element = self.module.dtype(self.element_of(lent))
        vars(loan)["__array_interface__"] = {
            "version": 3,
            "data": (lent["data"], not is_writable),
            "typestr": element.str,
            "shape": tuple(lent["shape"]),
            "strides": tuple(stride * element.itemsize for stride in lent["strides"]),
        }
        return self.module.asarray(loan)

    def require_like(self, result: Any, model: Any) -> None:
        if type(result) is not self.module.ndarray and not isinstance(result, self.module.generic):
            raise lazy_object(result, "numpy.ndarray")

    def is_laid_out_like(self, result: Any, model: Any) -> bool:
        return same_strides(model.shape, result.strides, model.strides) and result.flags.writeable

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)


class TorchArrays(Arrays):
    package = "torch"

    def __init__(self) -> None:
        super().__init__()
        self.module.set_grad_enabled(False)
        self.new_capsule = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        )(("PyCapsule_New", ctypes.pythonapi))

    def devices(self) -> list[str]:
        return ["cpu", "cuda"] if self.module.cuda.is_available() else ["cpu"]

    def view(self, loan: Loan, is_writable: bool) -> Any:
        array = self.module.from_dlpack(self.new_capsule(loan.lent["managed"], b"dltensor", None))
        loan.is_owner = False
        return array

    def require_like(self, result: Any, model: Any) -> None:
        if type(result) is not self.module.Tensor:
            raise lazy_object(result, "torch.Tensor")
        if result.device != model.device or result.layout != model.layout:
            raise Refusal(
                f"it returned a {result.layout} tensor on {result.device}, "
                f"and must return a {model.layout} one on {model.device}"
            )

    def is_laid_out_like(self, result: Any, model: Any) -> bool:
        return (
            same_strides(model.shape, result.stride(), model.stride())
            and not result.is_neg()
            and result.data_ptr() != 0
        )

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def configure(self, request: dict[str, Any]) -> None:
        torch = self.module
        torch.backends.cuda.matmul.allow_tf32 = request["dtype"] == "tf32"
        torch.backends.cudnn.allow_tf32 = request["dtype"] == "tf32"
        if request["gpu"] is None:
            torch.set_num_threads(request["threads"])
        else:
            torch.cuda.set_device(request["gpu"])
            torch.cuda.set_stream(torch.cuda.ExternalStream(request["stream"], request["gpu"]))


def arrays_named(name: object) -> Arrays:
    if name == "numpy":
        return NumpyArrays()
    if name != "torch":
        raise Refusal(f'`arrays` must be "torch" or "numpy", not {name!r}')
    try:
        return TorchArrays()
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'without `arrays = "numpy"` a file gets PyTorch\'s tensors. {error}'
        ) from error
