"""What goes wrong in a kernel, in words that name the user's file and line."""

from __future__ import annotations

import sys
import traceback
from typing import Any


class Refusal(Exception):
    """Something of the kernel's that opscope does not accept. The message is complete."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def reply_for(error: BaseException, path: str, line: int) -> dict[str, Any]:
    """The reply that reports `error`. `line` is used if it did not pass through the file."""
    if isinstance(error, Refusal):
        return {"error": f"{path}:{error.line or line}: {error}"}
    lines = [
        frame.lineno
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename == path
    ]
    text = " ".join(str(error).split())[:1000]
    if isinstance(error, SyntaxError) and error.filename == path:
        lines, text = [error.lineno], error.msg
    place = f"{path}:{lines[-1] if lines else line}"
    if isinstance(error, NotImplementedError):
        return {"unsupported": text or f"{place} raises NotImplementedError"}
    if isinstance(error, ModuleNotFoundError):
        text += (
            f" in {sys.executable}. Install it there, or name another interpreter with --python"
            " (in the window: Advanced > Python)"
        )
    if isinstance(error, SystemExit):
        text = f"it called exit({text})"
    if isinstance(error, ValueError) and "read-only" in text:
        text += ", so it tried to change its input"
    return {"error": f"{place}: {type(error).__name__}: {text}"}
