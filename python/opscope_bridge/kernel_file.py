"""The user's file as a module, and what it says about itself."""

from __future__ import annotations

import ast
import platform
import sys
from pathlib import Path
from typing import Any

from opscope_bridge.arrays import arrays_named
from opscope_bridge.failures import Refusal
from opscope_bridge.implementation import Implementation, Step
from opscope_bridge.models import as_kernel, build_model, weights_of
from opscope_bridge.signatures import keywords_for, line_of, parameters_of, takes
from opscope_bridge.stored_modules import run_file

TORCH_KERNELS = Path(__file__).with_name("torch_kernels.py")


def names_defined_in(source: str) -> set[str]:
    """Those of the module itself, by `def` or by an assignment."""
    try:
        waiting: list[ast.AST] = [ast.parse(source)]
    except SyntaxError:  # In a module that was never imported.
        return set()
    names = set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            waiting.extend(ast.iter_child_nodes(node))
    return names


def with_prepared_weights(
    prepare: Any, arguments: list[Any], places: list[int], offered: dict[str, Any]
) -> list[Any]:
    """The arguments, with what `prepare` makes of the weights at `places`."""
    made = prepare(*(arguments[i] for i in places), **keywords_for(prepare, len(places), offered))
    if len(places) > 1 and (not isinstance(made, (tuple, list)) or len(made) != len(places)):
        raise Refusal(f"its prepare step got {len(places)} weights, and must return as many")
    prepared = list(arguments)
    for number, place in enumerate(places):
        prepared[place] = made[number] if len(places) > 1 else made
    return prepared


def hint_for(request: dict[str, Any], functions: list[Any]) -> str:
    """Names the fields that are not at their defaults, and that none of the functions takes."""
    taken = {"batch", "rank", "given_range"}  # The other arguments show these.
    for parameter in (one for function in functions for one in parameters_of(function)):
        if parameter.kind == parameter.VAR_KEYWORD:
            return ""
        taken.add(parameter.name)
    fields = request["fields"]
    unseen = [name for name in request["unusual"] if name not in taken]
    if not unseen:
        return ""
    values = ", ".join(f"{name}={fields[name]}" for name in unseen)
    return (
        f"the problem has {values}, which {request['op']} does not take. Take that by name, "
        "and raise NotImplementedError for what it cannot do"
    )


class KernelFile(Implementation):
    def __init__(self, path: str, source: str, modules: dict[str, str]) -> None:
        self.path = path
        self.module = run_file("opscope_kernel", path, source, modules)
        self.arrays = arrays_named(getattr(self.module, "arrays", "torch"))
        self.user_files = {path, *(str(Path(path).parent / name) for name in modules)}
        self.user_names = set().union(*map(names_defined_in, (source, *modules.values())))

    def function(self, name: str) -> Any:
        """None if there is none. One that is only imported from a library is not the user's."""
        found = getattr(self.module, name, None)
        module = sys.modules.get(getattr(found, "__module__", None) or "")
        is_users = name in self.user_names or getattr(module, "__file__", None) in self.user_files
        return found if callable(found) and is_users else None

    def names(self, setting: str, op: str = "") -> list[str]:
        """A setting is a list of names, or one name, or a dict that has either for some ops."""
        value = getattr(self.module, setting, [])
        if isinstance(value, dict) and op:
            value = value.get(op, [])
        value = [value] if isinstance(value, str) else value
        if not isinstance(value, (list, tuple)) or not all(isinstance(one, str) for one in value):
            raise Refusal(f"`{setting}` must be a list of names, not {value!r}")
        return list(value)

    def steps_of(self, op: str, is_defined: bool) -> list[str]:
        if self.function(op):
            return [name for name in (op, "prepare_" + op) if self.function(name)]
        return ["ModelNew"] if is_defined and self.function("ModelNew") else []

    def offer(self, ops: list[str], defined: list[str], tuned: list[str]) -> dict[str, Any]:
        package = self.arrays.module
        devices = self.names("devices") or ["cpu", "cuda"]
        python = f"Python {platform.python_version()}"
        steps = {op: own for op in (*defined, *ops) if (own := self.steps_of(op, op in defined))}

        def is_tuned(step: str, name: str) -> bool:
            function = self.function(step)
            if step == "ModelNew":
                return any(one.name == name for one in parameters_of(function))
            return takes(function, name)

        return {
            "coverage": {op: self.names("dtypes", op) for op in steps},
            "steps": list(dict.fromkeys(name for own in steps.values() for name in own)),
            "tuned": {
                op: [name for name in tuned if any(is_tuned(step, name) for step in own)]
                for op, own in steps.items()
            },
            "devices": [one for one in devices if one != "cuda" or one in self.arrays.devices()],
            "layouts": self.names("layouts"),
            "version": str(package.__version__),
            "runtime": f"{python}, {package.__name__} {package.__version__}",
        }

    def line(self, op: str) -> int:
        return line_of(self.function(op) or self.function("ModelNew").forward, self.path)

    def step(self, request: dict[str, Any], arguments: list[Any], offered: dict[str, Any]) -> Step:
        op = request["op"]
        function, prepare = self.function(op), self.function("prepare_" + op)
        if function is None:
            return self.step_of_model(request, arguments)
        if prepare:
            places = [i for i, lent in enumerate(request["inputs"]) if lent["is_weight"]]
            arguments = with_prepared_weights(prepare, arguments, places, offered)
        hint = hint_for(request, [one for one in (function, prepare) if one is not None])
        return Step(function, arguments, prepare is not None, hint, self.names("rounding", op))

    def step_of_model(self, request: dict[str, Any], arguments: list[Any]) -> Step:
        recipe = request["recipe"]
        try:
            init = ast.literal_eval(recipe.get("init", "[]"))
            template = ast.literal_eval(recipe.get("arguments", repr([[]] * len(arguments))))
        except (SyntaxError, ValueError):
            raise Refusal("ModelNew can be given only plain numbers, texts and lists") from None
        model = build_model(self.function("ModelNew"), init, **request["tuned"])
        names = recipe.get("weights", [])
        others = ", ".join(name for name in weights_of(model) if name not in names)
        hint = (
            f"Model has no {others}, so ModelNew's own were only made from the same seed. Give "
            "them Model's names"
        )
        function, given = as_kernel(model, template, names, arguments, request["dtype"])
        return Step(function, given, bool(names), hint if others else "")
