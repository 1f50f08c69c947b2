"""The few things that a definition's worker does with arrays, in PyTorch and in NumPy."""

from __future__ import annotations

import contextlib
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from opscope_bridge.arrays import Arrays


class Package(ABC):
    """An element type is named as both packages name it: "float32"."""

    dtypes: list[str]
    has_empty_device = False
    """Whether it can work out shapes without any data."""

    def __init__(self, arrays: Arrays) -> None:
        self.module = arrays.module

    @abstractmethod
    def over(self, memory: Any, element: str, dims: list[int]) -> Any:
        """An array over that buffer."""

    @abstractmethod
    def copy(self, array: Any, element: str) -> Any: ...

    @abstractmethod
    def is_array(self, value: object) -> bool: ...

    @abstractmethod
    def from_numpy(self, array: Any) -> Any: ...

    @abstractmethod
    def to_numpy(self, array: Any) -> Any:
        """In a type that holds all of its values."""

    @abstractmethod
    def draw(self, dims: list[int]) -> Any:
        """From -1 to 1, in float32."""

    @abstractmethod
    def seed(self, seed: int) -> None: ...

    def count_flops(self, work: Callable[[], object]) -> float:
        """Those of its products and convolutions, if the package can tell."""
        work()
        return 0

    @contextlib.contextmanager
    def making_floats_in(self, element: str) -> Iterator[None]:
        yield

    @staticmethod
    def element_of(array: Any) -> str:
        return str(array.dtype).removeprefix("torch.")

    def is_float(self, array: Any) -> bool:
        return "float" in self.element_of(array)


class Numpy(Package):
    dtypes = ["f32", "f16"]

    def over(self, memory: Any, element: str, dims: list[int]) -> Any:
        return self.module.frombuffer(memory, element).reshape(dims)

    def copy(self, array: Any, element: str) -> Any:
        return self.module.array(array, element)

    def is_array(self, value: object) -> bool:
        return isinstance(value, (self.module.ndarray, self.module.generic))

    def from_numpy(self, array: Any) -> Any:
        return array

    def to_numpy(self, array: Any) -> Any:
        return self.module.asarray(array)

    def draw(self, dims: list[int]) -> Any:
        return self.copy(self.module.random.uniform(-1, 1, dims), "float32")

    def seed(self, seed: int) -> None:
        random.seed(seed)
        self.module.random.seed(seed % 2**32)


class Torch(Package):
    dtypes = ["f32", "f16", "bf16"]
    has_empty_device = True

    def over(self, memory: Any, element: str, dims: list[int]) -> Any:
        return self.module.frombuffer(memory, dtype=getattr(self.module, element)).view(dims)

    def copy(self, array: Any, element: str) -> Any:
        return array.detach().to(getattr(self.module, element), copy=True)

    def is_array(self, value: object) -> bool:
        return isinstance(value, self.module.Tensor)

    def from_numpy(self, array: Any) -> Any:
        return self.module.from_numpy(array)

    def to_numpy(self, array: Any) -> Any:
        array = array.detach().cpu()
        return (array.float() if array.dtype == self.module.bfloat16 else array).numpy()

    def draw(self, dims: list[int]) -> Any:
        return self.module.empty(dims, dtype=self.module.float32).uniform_(-1, 1)

    def seed(self, seed: int) -> None:
        random.seed(seed)
        self.module.manual_seed(seed)

    def count_flops(self, work: Callable[[], object]) -> float:
        from torch.utils.flop_counter import FlopCounterMode

        with FlopCounterMode(display=False) as counter:
            work()
        return float(counter.get_total_flops())

    @contextlib.contextmanager
    def making_floats_in(self, element: str) -> Iterator[None]:
        before = self.module.get_default_dtype()
        self.module.set_default_dtype(getattr(self.module, element))
        try:
            yield
        finally:
            self.module.set_default_dtype(before)


def package_of(arrays: Arrays) -> Package:
    return Torch(arrays) if arrays.package == "torch" else Numpy(arrays)
