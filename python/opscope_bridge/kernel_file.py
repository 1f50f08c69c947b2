"""The user's file as a module, and what it says about itself."""

from __future__ import annotations

import linecache
import platform
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from opscope_bridge.arrays import arrays_named
from opscope_bridge.failures import Refusal

TORCH_KERNELS = Path(__file__).with_name("torch_kernels.py")


class KernelFile:
    """Runs `source` as the file at `path`, which may have changed or be on another machine."""

    def __init__(self, path: str, source: str) -> None:
        self.path = path
        self.module = ModuleType("opscope_kernel")
        self.module.__file__ = path
        sys.modules[self.module.__name__] = self.module
        sys.path.append(str(Path(path).parent))
        # Triton and torch.compile read a function's source, and find it here.
        linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
        exec(compile(source, path, "exec", dont_inherit=True), vars(self.module))
        self.arrays = arrays_named(getattr(self.module, "arrays", "torch"))

    def function(self, name: str) -> Any:
        """None if there is none."""
        found = getattr(self.module, name, None)
        return found if callable(found) else None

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
        return {
            "coverage": {op: self.names("dtypes", op) for op in ops if self.function(op)},
            "devices": [one for one in devices if one != "cuda" or one in self.arrays.devices()],
            "layouts": self.names("layouts"),
            "version": str(package.__version__),
            "runtime": f"{python}, {package.__name__} {package.__version__}",
        }
