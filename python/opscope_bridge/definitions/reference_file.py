"""A definition's reference as a kernel: the implementations `reference` and `compiled`."""

from __future__ import annotations

import os
from typing import Any

from opscope_bridge.definitions.loading import load_definition
from opscope_bridge.implementation import Implementation, Step


def compiled(function: Any) -> Any:
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # A pool would outlive its work.
    import torch
    from torch._dynamo import config

    # Past these, PyTorch would run another shape uncompiled.
    config.cache_size_limit = config.accumulated_cache_size_limit = 2**20
    return torch.compile(function, dynamic=False)


def warnings_of_compiling() -> dict[str, str]:
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    detail = "this PyTorch's test of the C++ compiler failed, so it makes slow, scalar code"
    return {} if pick_vec_isa() else {"not vectorized": detail}


class ReferenceFile(Implementation):
    def __init__(self, file: dict[str, Any], compiles: bool) -> None:
        self.definition = load_definition(file)
        self.path = file["path"]
        self.arrays = self.definition.arrays
        self.compiles = compiles

    def line(self, op: str) -> int:
        return self.definition.line

    def step(self, request: dict[str, Any], arguments: list[Any], offered: dict[str, Any]) -> Step:
        package = self.definition.package
        if self.compiles and self.arrays.package != "torch":
            raise NotImplementedError("torch.compile needs a definition in PyTorch")
        instance = self.definition.at(self.definition.sizes_in(request["fields"]))
        reference, given = instance.timed(arguments, request["dtype"])
        function = compiled(reference) if self.compiles else reference
        elements = [self.arrays.element_of(lent) for lent in request["outputs"]]
        types = [getattr(package.module, element, bool) for element in elements]

        def launch(*arrays: Any) -> Any:
            result = function(*arrays)
            outputs = [
                one if one.dtype == kind else package.copy(one, element)
                for one, kind, element in zip(
                    result if isinstance(result, (tuple, list)) else [result],
                    types,
                    elements,
                    strict=True,
                )
            ]
            return tuple(outputs) if len(outputs) > 1 else outputs[0]

        warnings = warnings_of_compiling() if self.compiles and request["gpu"] is None else {}
        return Step(launch, given, len(given) < len(arguments), warnings=warnings)
