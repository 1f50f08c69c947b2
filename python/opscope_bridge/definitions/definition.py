"""What a definition is to the rest of a worker, whichever form its file has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opscope_bridge.arrays import Arrays
from opscope_bridge.definitions.packages import package_of

Sizes = dict[str, int]
"""By the names that the file gives them. Keys have those in lower case."""

RESERVED_NAMES = {
    *("op", "family", "dtype", "out_dtype", "layout", "impl", "threads", "fill", "cache", "out"),
    *("algorithm", "tag", "quick", "spelt_out", "weights", "shift", "definition"),
}
"""A key or a kernel's keywords have these already, so no size can have them."""


@dataclass
class Input:
    name: str
    dims: list[int]
    element: str = "float32"
    """Any float type stands for the case's dtype."""
    is_weight: bool = False
    has_structure: bool = False
    """Its values mean something where they are, and so must not change places."""


class Instance(ABC):
    """A definition at one set of sizes."""

    makes_inputs: bool
    """Whether `make` does anything."""

    @abstractmethod
    def inputs(self) -> list[Input]: ...

    @abstractmethod
    def make(self, drawn: dict[str, Any], seed: int) -> dict[str, Any]:
        """The inputs that are to be other than they were drawn."""

    @abstractmethod
    def compute(self, arrays: list[Any]) -> Any:
        """The reference, in the type of the arrays, which it may change."""

    @abstractmethod
    def timed(self, arrays: list[Any], dtype: str) -> tuple[Callable[..., Any], list[Any]]:
        """The reference as a kernel, and its arguments."""

    def cost(self, name: str) -> float | None:
        """What the file's function of that name says, if there is one."""
        return None

    def recipe(self) -> dict[str, Any]:
        """What a kernel needs besides its arrays and the sizes."""
        return {}


class Definition(ABC):
    sizes: Sizes
    line: int
    """Of its reference."""

    def __init__(self, path: str, arrays: Arrays) -> None:
        self.path = path
        self.arrays = arrays
        self.package = package_of(arrays)
        self.dtypes = self.package.dtypes

    @abstractmethod
    def at(self, sizes: Sizes) -> Instance: ...

    def sizes_in(self, fields: dict[str, int]) -> Sizes:
        return {name: fields[name.lower()] for name in self.sizes}
