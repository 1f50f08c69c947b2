"""A problem of KernelBench as a definition: its `Model`, `get_inputs` and `get_init_inputs`.

Its sizes are the whole numbers that it assigns at its top level. For other sizes, the file runs
again with other numbers in their places.
"""

from __future__ import annotations

import ast
import copy
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from opscope_bridge.arrays import arrays_named
from opscope_bridge.definitions.definition import RESERVED_NAMES, Definition, Input, Instance, Sizes
from opscope_bridge.failures import Refusal
from opscope_bridge.models import MODEL_SEED, as_kernel, build_model, filled_in, weights_of


def constant_of(node: ast.expr) -> object:
    """None unless it is made of numbers alone, as `4 * 1024` is."""
    plain = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
    if not all(isinstance(part, plain) for part in ast.walk(node)):
        return None
    return eval(compile(ast.Expression(node), "", "eval"))


def named_numbers(name: str, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    """The members of `kernel_size = (3, 5)` are kernel_size_0 and kernel_size_1."""
    if isinstance(value, (ast.Tuple, ast.List)):
        for number, member in enumerate(value.elts):
            yield from named_numbers(f"{name}_{number}", member)
    elif type(constant_of(value)) is int:
        yield name, value


def size_nodes(tree: ast.Module) -> dict[str, ast.expr]:
    """Of a name that is assigned twice, the last counts."""
    nodes: dict[str, ast.expr] = {}
    for statement in tree.body:
        if not isinstance(statement, ast.Assign):
            continue
        target, value = statement.targets[0], statement.value
        is_unpacked = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
        pairs = zip(target.elts, value.elts, strict=False) if is_unpacked else [(target, value)]  # type: ignore[attr-defined]
        for name, own in pairs:
            nodes.update(named_numbers(name.id, own) if isinstance(name, ast.Name) else [])
    by_key = {name.lower(): name for name in nodes if name.isascii()}
    return {name: nodes[name] for key, name in by_key.items() if key not in RESERVED_NAMES}


class WithSizes(ast.NodeTransformer):
    def __init__(self, values: dict[ast.AST, int]) -> None:
        self.values = values

    def visit(self, node: ast.AST) -> Any:
        if node in self.values:
            return ast.copy_location(ast.Constant(self.values[node]), node)
        return self.generic_visit(node)


class KernelBenchDefinition(Definition):
    def __init__(self, path: str, source: str) -> None:
        super().__init__(path, arrays_named("torch"))
        self.tree = ast.parse(source)
        self.sizes = {name: int(str(constant_of(at))) for name, at in size_nodes(self.tree).items()}
        classes = [node for node in self.tree.body if isinstance(node, ast.ClassDef)]
        self.line = next((node.lineno for node in classes if node.name == "Model"), 1)

    def at(self, sizes: Sizes) -> Instance:
        tree = copy.deepcopy(self.tree)
        values: dict[ast.AST, int] = {node: sizes[name] for name, node in size_nodes(tree).items()}
        names: dict[str, Any] = {"__name__": "opscope_problem", "__file__": self.path}
        self.package.seed(MODEL_SEED)
        exec(compile(WithSizes(values).visit(tree), self.path, "exec", dont_inherit=True), names)
        return KernelBenchInstance(self, names)


class KernelBenchInstance(Instance):
    makes_inputs = True

    def __init__(self, definition: Definition, names: dict[str, Any]) -> None:
        self.package = definition.package
        self.torch = definition.package.module
        self.get_inputs = names["get_inputs"]
        self.init = list(names["get_init_inputs"]())
        self.model = build_model(names["Model"], self.init)
        self.weights = weights_of(self.model)
        values, plain = self.draw_inputs()
        titles = [
            one.name
            for one in inspect.signature(self.model.forward).parameters.values()
            if one.kind <= one.POSITIONAL_OR_KEYWORD
        ]
        titles += [f"x{number}" for number in range(len(titles), len(values))]
        self.template = [[] if self.package.is_array(value) else [value] for value in values]
        self.data = [
            Input(title, list(one.shape), self.package.element_of(one), False, id(one) not in plain)
            for title, one in zip(titles, values, strict=False)
            if self.package.is_array(one)
        ]
        if not self.data:
            raise Refusal("get_inputs returns no tensor")

    def draw_inputs(self) -> tuple[list[Any], dict[int, Any]]:
        """Also those, by their ids, that are plain random numbers, for which any fill will do."""
        torch = self.torch
        plain = {}

        def noting(mode: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = function(*args, **(kwargs or {}))
            if function in (torch.rand, torch.randn):
                plain[id(result)] = result
            return result

        with type("Watch", (torch.overrides.TorchFunctionMode,), {"__torch_function__": noting})():
            values = list(self.get_inputs())
        return values, {key: one for key, one in plain.items() if one._version == 0}

    def inputs(self) -> list[Input]:
        weights = [
            Input(name, list(one.shape), is_weight=True) for name, one in self.weights.items()
        ]
        return self.data + weights

    def make(self, drawn: dict[str, Any], seed: int) -> dict[str, Any]:
        if not any(one.has_structure for one in self.data):
            return self.weights
        self.package.seed(seed)
        arrays = filter(self.package.is_array, self.get_inputs())
        made = zip(self.data, arrays, strict=True)
        return {**{one.name: array for one, array in made if one.has_structure}, **self.weights}

    def compute(self, arrays: list[Any]) -> Any:
        count = len(self.data)
        state = dict(zip(self.weights, arrays[count:], strict=True))
        arguments = filled_in(self.template, arrays[:count])
        return self.torch.func.functional_call(self.model, state, tuple(arguments))

    def timed(self, arrays: list[Any], dtype: str) -> tuple[Callable[..., Any], list[Any]]:
        return as_kernel(self.model, self.template, list(self.weights), arrays, dtype)

    def recipe(self) -> dict[str, Any]:
        return {
            "init": repr(self.init),
            "arguments": repr(self.template),
            "weights": list(self.weights),
        }
