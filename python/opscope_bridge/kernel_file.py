"""The user's file as a module, and what it says about itself."""

from __future__ import annotations

import ast
import platform
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from opscope_bridge.arrays import arrays_named
from opscope_bridge.failures import Refusal
from opscope_bridge.stored_modules import StoredModules, remember_source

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


class KernelFile:
    """Runs `source` as the file at `path`, which may have changed or be on another machine."""

    def __init__(self, path: str, source: str, modules: dict[str, str]) -> None:
        self.path = path
        self.module = ModuleType("opscope_kernel")
        self.module.__file__ = path
        sys.modules[self.module.__name__] = self.module
        sys.path.append(str(Path(path).parent))
        stored = StoredModules(Path(path).parent, modules)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), stored)
        remember_source(path, source)
        exec(compile(source, path, "exec", dont_inherit=True), vars(self.module))
        self.arrays = arrays_named(getattr(self.module, "arrays", "torch"))
        self.user_files = {path, *map(str, stored.sources)}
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

    def offer(self, ops: list[str]) -> dict[str, Any]:
        package = self.arrays.module
        devices = self.names("devices") or ["cpu", "cuda"]
        python = f"Python {platform.python_version()}"
        found = [op for op in ops if self.function(op)]
        return {
            "coverage": {op: self.names("dtypes", op) for op in found},
            "steps": [
                name for op in found for name in (op, "prepare_" + op) if self.function(name)
            ],
            "devices": [one for one in devices if one != "cuda" or one in self.arrays.devices()],
            "layouts": self.names("layouts"),
            "version": str(package.__version__),
            "runtime": f"{python}, {package.__name__} {package.__version__}",
        }
