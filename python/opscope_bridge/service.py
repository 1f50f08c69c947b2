"""Answers the worker's two callbacks. engine/backends/plugins/python_code.cpp is the other end."""

from __future__ import annotations

import ctypes
import json
import operator
from dataclasses import dataclass
from typing import Any

from opscope_bridge.arrays import Loan
from opscope_bridge.binding import Binding, bind, hint_for, line_of
from opscope_bridge.failures import reply_for
from opscope_bridge.kernel_file import TORCH_KERNELS, KernelFile


@dataclass
class Bound:
    binding: Binding
    request: dict[str, Any] | None = None
    line: int = 1
    hint: str = ""


class Service:
    """No exception may leave its callbacks, since C++ lies between them and the rest of Python."""

    file: KernelFile

    def __init__(self) -> None:
        self.path = ""
        self.line = 1
        self.bound: dict[int, Bound] = {}
        self.last_number = 0
        self.configured_for: Bound | None = None
        self.failure: dict[str, Any] = {}
        self.reply = ctypes.create_string_buffer(1)

    def ask(self, text: bytes) -> int:
        try:
            request = json.loads(text)
            call = request["call"]
            reply = (
                self.failure
                if call == "raise_failure"
                else {"result": getattr(self, call)(request)}
            )
        except BaseException as error:
            reply = reply_for(error, self.path, self.line)
        encoded = json.dumps(reply, ensure_ascii=False).encode(errors="replace")
        self.reply = ctypes.create_string_buffer(encoded)
        return ctypes.addressof(self.reply)

    def launch(self, number: int) -> int:
        bound = self.bound[number]
        try:
            if bound is not self.configured_for:
                self.configured_for = bound
                if bound.request:
                    self.file.arrays.configure(bound.request)
            return bound.binding.launch()
        except BaseException as error:
            self.failure = reply_for(error, self.path, bound.line)
            if bound.hint and "error" in self.failure:
                self.failure["error"] += "; " + bound.hint
            return 0

    def load(self, request: dict[str, Any]) -> dict[str, Any]:
        self.path = request["path"] or str(TORCH_KERNELS)
        source = request["source"] if request["path"] else TORCH_KERNELS.read_text("utf-8")
        self.file = KernelFile(self.path, source, request["modules"])
        arrays = self.file.arrays
        one = arrays.module.ones(1)
        self.bound[0] = Bound(Binding(arrays, operator.add, [one, one], {}, one + one))
        return self.file.offer(request["ops"])

    def bind(self, request: dict[str, Any]) -> dict[str, Any]:
        loans = [Loan(lent) for lent in (*request["inputs"], *request["outputs"])]
        op = request["op"]
        self.line = line_of(self.file.function(op), self.path)
        binding = bind(self.file, request, loans)
        prepare = self.file.function("prepare_" + op)
        hint = hint_for(request, [one for one in (binding.function, prepare) if one is not None])
        bound = Bound(binding, request, self.line, hint)
        self.last_number += 1
        self.bound[self.last_number] = self.configured_for = bound
        rounding = self.file.names("rounding", op)
        return {
            "number": self.last_number,
            "has_prepared": prepare is not None,
            "winograd": "winograd" in rounding
            or ("winograd_on_cuda" in rounding and request["gpu"] is not None),
            "own_ties": "own_ties" in rounding,
            "partial_sums": "partial_sums" in rounding,
            "hint": bound.hint,
        }

    def converts(self, request: dict[str, Any]) -> bool:
        return self.bound[request["number"]].binding.converts

    def release(self, request: dict[str, Any]) -> None:
        del self.bound[request["number"]]
        self.configured_for = None
