"""One of a kernel's functions, made ready for one problem."""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Callable
from typing import Any

from opscope_bridge.arrays import Arrays, Loan
from opscope_bridge.failures import Refusal
from opscope_bridge.kernel_file import KernelFile


def line_of(function: Any, path: str) -> int:
    """Where it is defined, looking through decorators. 1 if that is not in the file."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return int(code.co_firstlineno) if code and code.co_filename == path else 1


def parameters_of(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # A built-in function, such as torch.matmul.
        return []


def keywords_for(function: Any, positional: int, offered: dict[str, Any]) -> dict[str, Any]:
    """What it takes by name, after that many arguments by position. `**` takes all but `out`."""
    parameters = parameters_of(function)
    by_position = [one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD][:positional]
    rest = [one for one in parameters if one not in by_position and one.kind != one.VAR_POSITIONAL]
    keywords = {}
    for parameter in rest:
        if parameter.kind == parameter.VAR_KEYWORD:
            taken = {"out", *(one.name for one in by_position if one.kind != one.POSITIONAL_ONLY)}
            keywords.update({name: offered[name] for name in offered.keys() - taken})
        elif parameter.name in offered:
            keywords[parameter.name] = offered[parameter.name]
        elif parameter.default is parameter.empty:
            raise Refusal(
                f"there is nothing for its parameter `{parameter.name}`. It gets {positional} "
                f"arrays by position, and by name any of: {', '.join(offered)}"
            )
    return keywords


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
        self.converts = True
        output[...] = result
        return self.arrays.address(output)


class TupleBinding(Binding):
    """For several outputs. Its address is that of an array of theirs."""

    def address_of(self, output: Any) -> int:
        self.places = (ctypes.c_void_p * len(output))(*map(self.arrays.address, output))
        return ctypes.addressof(self.places)

    def place_of(self, result: Any, output: Any) -> int:
        if type(result) is not tuple or len(result) != len(output):
            raise Refusal(f"it must return a tuple of its {len(output)} outputs")
        for number, one in enumerate(result):
            self.places[number] = super().place_of(one, output[number])
        return self.output_address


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


def bind(file: KernelFile, request: dict[str, Any], loans: list[Loan]) -> Binding:
    """`loans` are the inputs, then the outputs."""
    arrays = file.arrays
    arrays.configure(request)
    inputs = loans[: len(request["inputs"])]
    arguments = [arrays.view(loan, is_writable=False) for loan in inputs]
    outputs = tuple(arrays.view(loan, is_writable=True) for loan in loans[len(inputs) :])
    kind, output = (Binding, outputs[0]) if len(outputs) == 1 else (TupleBinding, outputs)
    offered = {**request["fields"], **{key: request[key] for key in ("dtype", "layout", "threads")}}
    prepare = file.function("prepare_" + request["op"])
    if prepare:
        places = [i for i, loan in enumerate(inputs) if loan.lent["is_weight"]]
        arguments = with_prepared_weights(prepare, arguments, places, offered)
    function = file.function(request["op"])
    keywords = keywords_for(function, len(arguments), {**offered, "out": output})
    return kind(arrays, function, arguments, keywords, output)
