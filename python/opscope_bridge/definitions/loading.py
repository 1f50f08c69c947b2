"""Reads a definition's file, in either form."""

from __future__ import annotations

from typing import Any

from opscope_bridge.definitions.definition import Definition
from opscope_bridge.definitions.kernel_bench import KernelBenchDefinition
from opscope_bridge.definitions.plain import PlainDefinition
from opscope_bridge.stored_modules import run_file


def load_definition(file: dict[str, Any]) -> Definition:
    path, source = file["path"], file["source"]
    module = run_file("opscope_definition_" + file["name"], path, source, file["companions"])
    if all(hasattr(module, name) for name in ("Model", "get_inputs", "get_init_inputs")):
        return KernelBenchDefinition(path, source)
    return PlainDefinition(path, source, module)
