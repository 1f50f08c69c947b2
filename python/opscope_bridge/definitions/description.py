"""The tensors and the cost of a definition at some sizes, found by trying its reference."""

from __future__ import annotations

import json
import math
from typing import Any

from opscope_bridge.arrays import ELEMENT_TYPES
from opscope_bridge.definitions.definition import Definition, Input, Instance, Sizes
from opscope_bridge.definitions.packages import Package
from opscope_bridge.failures import Refusal

MOST_TRIED_ELEMENTS = 2**27
"""Of the inputs of a reference that has to run on real data to tell its outputs' shapes."""

# As in engine/model/tensor.h.
ACTIVATION, FILTER, STRUCTURED = 0, 1, 4
STORED_TYPES = {
    **{element: (name, 0) for name, element in ELEMENT_TYPES.items() if name != "tf32"},
    "int64": ("s32", 1),
    "bool": ("u8", 2),
}


def outputs_in(result: Any, package: Package) -> list[Any]:
    outputs = list(result) if isinstance(result, (tuple, list)) else [result]
    if not outputs or not all(map(package.is_array, outputs)):
        got = " and ".join(type(one).__name__ for one in outputs) or "nothing"
        raise Refusal(f"the reference must return an array or a tuple of them, not {got}")
    return outputs


def tensor_record(name: str, dims: list[int], element: str, role: int) -> dict[str, Any]:
    if element not in STORED_TYPES or element.startswith("float8"):
        raise Refusal(f"{name} is in {element}, which opscope does not take")
    if 0 in dims:
        raise Refusal(f"{name} would have the shape {dims}, and so no elements")
    dtype, shown_as = STORED_TYPES[element]
    return {"name": name, "dims": dims, "dtype": dtype, "shown_as": shown_as, "role": role}


def input_record(one: Input, floats: str) -> dict[str, Any]:
    role = FILTER if one.is_weight else ACTIVATION
    element = floats if "float" in one.element else one.element
    return tensor_record(one.name, one.dims, element, STRUCTURED if one.has_structure else role)


def tried(
    definition: Definition, instance: Instance, inputs: list[Input], dtype: str
) -> dict[str, Any]:
    package = definition.package
    floats = ELEMENT_TYPES[dtype]
    records = [input_record(one, floats) for one in inputs]
    arrays = {one.name: package.draw(one.dims) for one in inputs}
    arrays.update(instance.make(arrays, 1))
    arguments = [
        package.copy(array, floats) if package.is_float(array) else array
        for array in arrays.values()
    ]
    outputs: list[Any] = []

    def compute() -> None:
        outputs.extend(outputs_in(instance.compute(arguments), package))

    flops = instance.cost("flops")
    if flops is None:
        counted = package.count_flops(compute)
        flops = max(counted, *(math.prod(array.shape) for array in (*arguments, *outputs)))
    else:
        compute()
    return {
        "inputs": records,
        "outputs": [
            tensor_record(
                f"y{number}" if len(outputs) > 1 else "y",
                list(array.shape),
                package.element_of(array).replace("float64", floats),
                ACTIVATION,
            )
            for number, array in enumerate(outputs)
        ],
        "flops": flops,
        "touched_bytes": instance.cost("touched_bytes"),
        "makes_inputs": instance.makes_inputs,
    }


def describe(definition: Definition, sizes: Sizes, dtype: str) -> dict[str, Any]:
    is_too_large = False

    def attempt(is_real: bool) -> dict[str, Any]:
        nonlocal is_too_large
        instance = definition.at(sizes)
        inputs = instance.inputs()
        is_too_large = sum(math.prod(one.dims) for one in inputs) > MOST_TRIED_ELEMENTS
        if is_real and is_too_large:
            raise Refusal(
                "the reference has to run to tell its outputs' shapes, and its inputs are past "
                f"the limit of {MOST_TRIED_ELEMENTS} elements for that"
            )
        recipe = json.dumps({"sizes": sizes, **instance.recipe()})
        return {**tried(definition, instance, inputs, dtype), "recipe": recipe}

    if definition.package.has_empty_device:
        try:
            with definition.package.module.device("meta"):
                return attempt(is_real=False)
        except Refusal:
            raise
        except Exception:  # It may only need its inputs' values.
            if is_too_large:
                raise
    return attempt(is_real=True)
