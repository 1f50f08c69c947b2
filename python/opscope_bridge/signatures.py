"""Where a user's function is, and what it takes."""

from __future__ import annotations

import inspect
from inspect import Parameter
from typing import Any

from opscope_bridge.failures import Refusal


def line_of(function: Any, path: str) -> int:
    """Where it is defined, looking through decorators. 1 if that is not in the file."""
    code = getattr(inspect.unwrap(written_function(function)), "__code__", None)
    return int(code.co_firstlineno) if code and code.co_filename == path else 1


def written_function(function: Any) -> Any:
    """The user's own function within a torch.nn.Module or a custom_op."""
    if inspect.isroutine(function) or inspect.isclass(function):
        return function
    return getattr(function, "forward", getattr(function, "_init_fn", function))


def parameters_of(function: Any) -> list[Parameter]:
    try:
        parameters = list(inspect.signature(written_function(function)).parameters.values())
    except ValueError:  # A built-in function, such as torch.matmul.
        return []
    # An object that passes on whatever it gets says nothing of what it takes.
    passes_on = [one.kind for one in parameters] == [
        Parameter.VAR_POSITIONAL,
        Parameter.VAR_KEYWORD,
    ]
    return [] if passes_on and not inspect.isroutine(function) else parameters


def takes(function: Any, name: str) -> bool:
    return any(one.name == name or one.kind == one.VAR_KEYWORD for one in parameters_of(function))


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
