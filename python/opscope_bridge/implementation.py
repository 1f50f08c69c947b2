"""Whatever a Python worker can launch: a user's file, or a definition's reference."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opscope_bridge.arrays import Arrays


@dataclass
class Step:
    """What is timed."""

    function: Callable[..., Any]
    arguments: list[Any]
    has_prepared: bool = False
    """It has seen the weights, which must then stay as they are."""
    hint: str = ""
    """What may explain a wrong output."""
    rounding: list[str] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    """The detail for each title."""


class Implementation(ABC):
    path: str
    arrays: Arrays

    @abstractmethod
    def line(self, op: str) -> int: ...

    @abstractmethod
    def step(self, request: dict[str, Any], arguments: list[Any], offered: dict[str, Any]) -> Step:
        """For a request to bind. `offered` is what a function may take by name."""
