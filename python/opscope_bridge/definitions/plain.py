"""A definition with `sizes`, `inputs` and a `reference`."""

from __future__ import annotations

import ast
import difflib
import functools
import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

from opscope_bridge.arrays import arrays_named
from opscope_bridge.definitions.definition import RESERVED_NAMES, Definition, Input, Instance, Sizes
from opscope_bridge.failures import Refusal
from opscope_bridge.signatures import keywords_for, line_of, parameters_of

LEAST_POSITIVE = 2**-6
OPTIONAL_FUNCTIONS = ("make_inputs", "touched_bytes")


class PlainDefinition(Definition):
    def __init__(self, path: str, source: str, module: ModuleType) -> None:
        super().__init__(path, arrays_named(getattr(module, "arrays", "torch")))
        self.module = module
        self.lines = {
            node.id: node.lineno
            for statement in ast.parse(source).body
            if isinstance(statement, (ast.Assign, ast.AnnAssign))
            for node in ast.walk(statement)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        if not callable(getattr(module, "reference", None)):
            raise Refusal("a definition needs a function `reference`, or KernelBench's `Model`")
        self.line = self.lines.get("reference") or line_of(module.reference, path)
        self.sizes = self.table("sizes", int, '{"rows": 512}')
        self.axes = self.table("inputs", str, '{"x": "rows cols"}')
        self.weights = self.names("weights", list(self.axes), [])
        self.positive = self.names("positive", list(self.axes), [])
        self.dtypes = self.names("dtypes", self.dtypes, self.dtypes)
        self.require_usable_names()

    def refusal(self, variable: str, text: str) -> Refusal:
        return Refusal(text, self.lines.get(variable))

    def table(self, variable: str, kind: type, example: str) -> dict[str, Any]:
        value = getattr(self.module, variable, None)
        if not isinstance(value, dict) or not all(
            isinstance(name, str) and name.isidentifier() and name.isascii() and type(one) is kind
            for name, one in value.items()
        ):
            raise self.refusal(variable, f"`{variable}` must be like {example}, not {value!r}")
        return value

    def names(self, variable: str, known: list[str], usual: list[str]) -> list[str]:
        value = getattr(self.module, variable, usual)
        if not isinstance(value, (list, tuple)) or not all(name in known for name in value):
            raise self.refusal(variable, f"`{variable}` must list some of {known}, not {value!r}")
        return list(value) or usual

    def require_usable_names(self) -> None:
        if not self.axes:
            raise self.refusal("inputs", "`inputs` is empty")
        for name in vars(self.module):
            meant = difflib.get_close_matches(name, OPTIONAL_FUNCTIONS, 1, 0.85)
            if meant and not hasattr(self.module, meant[0]) and callable(vars(self.module)[name]):
                line = line_of(vars(self.module)[name], self.path)
                raise Refusal(f"`{name}` would never be called. Did you mean `{meant[0]}`?", line)
        lowered = [name.lower() for name in self.sizes]
        for name in self.sizes:
            if name.lower() in RESERVED_NAMES:
                raise self.refusal("sizes", f"opscope uses the name `{name}`, so rename that size")
            if lowered.count(name.lower()) > 1 or name in self.axes:
                raise self.refusal("sizes", f"`{name}` is also another size, or an input")

    def at(self, sizes: Sizes) -> Instance:
        return PlainInstance(self, sizes)


class PlainInstance(Instance):
    def __init__(self, definition: PlainDefinition, sizes: Sizes) -> None:
        self.definition = definition
        self.package = definition.package
        self.sizes = sizes
        self.dims = {name: self.dims_of(name) for name in definition.axes}
        self.maker = getattr(definition.module, "make_inputs", None)
        self.makes_inputs = bool(self.maker or definition.positive)
        reference = definition.module.reference
        keywords = keywords_for(reference, len(self.dims), sizes)
        self.reference = functools.partial(reference, **keywords) if keywords else reference

    def dims_of(self, name: str) -> list[int]:
        dims = []
        for axis in self.definition.axes[name].split():
            if axis.endswith(","):
                raise self.definition.refusal(
                    "inputs", f"put spaces between {name}'s axes, not commas"
                )
            try:
                size = eval(axis, {"__builtins__": {"min": min, "max": max}}, dict(self.sizes))
            except Exception as error:
                raise self.definition.refusal(
                    "inputs", f"the axis `{axis}` of {name} cannot be worked out: {error}"
                ) from None
            if type(size) is not int or size < 1:
                raise self.definition.refusal(
                    "inputs", f"the axis `{axis}` of {name} is {size}, and must be 1 or more"
                )
            dims.append(size)
        if math.prod(dims) > 2**50:
            raise self.definition.refusal("inputs", f"{name} is past the limit of 2^50 elements")
        return dims

    def inputs(self) -> list[Input]:
        made = self.made(lambda name: self.package.draw(self.dims[name]))
        return [
            Input(
                name,
                dims,
                self.package.element_of(made[name]) if name in made else "float32",
                name in self.definition.weights,
                name in made,
            )
            for name, dims in self.dims.items()
        ]

    def made(self, draw: Callable[[str], Any]) -> dict[str, Any]:
        if self.maker is None:
            return {}
        wanted = [one.name for one in parameters_of(self.maker) if one.name in self.dims]
        offered = {**self.sizes, **{name: draw(name) for name in wanted}}
        made = self.maker(**keywords_for(self.maker, 0, offered))
        line = line_of(self.maker, self.definition.path)
        if not isinstance(made, dict) or not made.keys() <= self.dims.keys():
            raise Refusal("make_inputs must return a dict of some of the inputs, by name", line)
        for name, array in made.items():
            if name in self.definition.weights:
                raise Refusal(f"{name} comes from make_inputs, and so cannot be a weight", line)
            if not self.package.is_array(array) or list(array.shape) != self.dims[name]:
                got = tuple(array.shape) if self.package.is_array(array) else type(array).__name__
                raise Refusal(f"make_inputs gives {name} as {got}, not {self.dims[name]}", line)
        return made

    def make(self, drawn: dict[str, Any], seed: int) -> dict[str, Any]:
        positive = {name: abs(drawn[name]) + LEAST_POSITIVE for name in self.definition.positive}
        arrays = {**drawn, **positive}
        self.package.seed(seed)
        return {**positive, **self.made(lambda name: self.package.copy(arrays[name], "float32"))}

    def compute(self, arrays: list[Any]) -> Any:
        return self.reference(*arrays)

    def timed(self, arrays: list[Any], dtype: str) -> tuple[Callable[..., Any], list[Any]]:
        return self.reference, arrays

    def cost(self, name: str) -> float | None:
        function = getattr(self.definition.module, name, None)
        if function is None:
            return None
        value = function(**keywords_for(function, 0, self.sizes))
        if not isinstance(value, (int, float)) or not 0 < value < 1e30:
            line = line_of(function, self.definition.path)
            raise Refusal(f"{name} must return a number above 0, not {value!r}", line)
        return float(value)
