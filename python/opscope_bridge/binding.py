"""One of a kernel's functions, made ready for one problem."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from opscope_bridge.arrays import Arrays, Loan
from opscope_bridge.failures import Refusal
from opscope_bridge.implementation import Implementation, Step
from opscope_bridge.signatures import keywords_for


class Binding:
    """Launches a function, and says where its output is."""

    def __init__(
        self,
        arrays: Arrays,
        function: Callable[..., Any],
        arguments: list[Any],
        keywords: dict[str, Any],
        output: Any,
    ) -> None:
        self.arrays = arrays
        self.function = function
        self.arguments = arguments
        self.keywords = keywords
        self.output = output
        self.output_address = self.address_of(output)
        self.result: Any = None
        self.converts = False

    def address_of(self, output: Any) -> int:
        return self.arrays.address(output)

    def launch(self) -> int:
        self.result = None  # So that its memory can serve the next one, as in an ordinary loop.
        result = self.function(*self.arguments, **self.keywords)
        if "out" in self.keywords:
            return self.output_address
        self.result = result
        return self.place_of(result, self.output)

    def place_of(self, result: Any, output: Any) -> int:
        self.arrays.require_like(result, output)
        if result.shape != output.shape or result.dtype != output.dtype:
            raise Refusal(
                f"it returned shape {tuple(result.shape)} of {result.dtype}, and the output has "
                f"shape {tuple(output.shape)} of {output.dtype}"
            )
        if self.arrays.is_laid_out_like(result, output):
            return self.arrays.address(result)
        self.converts = output.ndim > 0  # NumPy gives a lone number as no array.
        output[...] = result
        return self.arrays.address(output)


class TupleBinding(Binding):
    """For several outputs. Its address is that of an array of theirs."""

    def address_of(self, output: Any) -> int:
        self.places = (ctypes.c_void_p * len(output))(*map(self.arrays.address, output))
        return ctypes.addressof(self.places)

    def place_of(self, result: Any, output: Any) -> int:
        if not isinstance(result, tuple) or len(result) != len(output):
            raise Refusal(f"it must return a tuple of its {len(output)} outputs")
        for number, one in enumerate(result):
            try:
                self.places[number] = super().place_of(one, output[number])
            except Refusal as refusal:
                raise Refusal(f"as output {number + 1} of {len(output)}, {refusal}") from None
        return self.output_address


def bind(
    implementation: Implementation, request: dict[str, Any], loans: list[Loan]
) -> tuple[Binding, Step]:
    """`loans` are the inputs, then the outputs."""
    arrays = implementation.arrays
    arrays.configure(request)
    count = len(request["inputs"])
    arguments = [arrays.view(loan, is_writable=False) for loan in loans[:count]]
    outputs = tuple(arrays.view(loan, is_writable=True) for loan in loans[count:])
    kind, output = (Binding, outputs[0]) if len(outputs) == 1 else (TupleBinding, outputs)
    offered = {
        **request["fields"],
        **request["recipe"].get("sizes", {}),
        **{key: request[key] for key in ("dtype", "layout", "threads")},
    }
    for name in request["tuned"].keys() & {*offered, "out"}:
        raise Refusal(f"`{name}` is given to a kernel already, so tune it under another name")
    offered.update(request["tuned"])
    step = implementation.step(request, arguments, offered)
    keywords = keywords_for(step.function, len(step.arguments), {**offered, "out": output})
    return kind(arrays, step.function, step.arguments, keywords, output), step
