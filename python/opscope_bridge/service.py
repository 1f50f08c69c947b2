"""Answers the worker's two callbacks. engine/backends/plugins/python_code.cpp is the other end."""

from __future__ import annotations

import ctypes
import json
import operator
from dataclasses import dataclass
from typing import Any

from opscope_bridge.arrays import Loan
from opscope_bridge.binding import Binding, bind
from opscope_bridge.definitions.reference_file import ReferenceFile
from opscope_bridge.failures import reply_for
from opscope_bridge.implementation import Implementation
from opscope_bridge.kernel_file import TORCH_KERNELS, KernelFile


@dataclass
class Bound:
    binding: Binding
    request: dict[str, Any] | None = None
    path: str = ""
    line: int = 1
    hint: str = ""


class Service:
    """No exception may leave its callbacks, since C++ lies between them and the rest of Python."""

    def __init__(self) -> None:
        self.implementations: dict[str, Implementation] = {}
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
                    bound.binding.arrays.configure(bound.request)
            return bound.binding.launch()
        except BaseException as error:
            self.failure = reply_for(error, bound.path, bound.line)
            if bound.hint and "error" in self.failure:
                self.failure["error"] += "; " + bound.hint
            return 0

    def load(self, request: dict[str, Any]) -> dict[str, Any]:
        self.path = request["path"] or str(TORCH_KERNELS)
        source = request["source"] if request["path"] else TORCH_KERNELS.read_text("utf-8")
        file = KernelFile(self.path, source, request["modules"])
        offer = file.offer(request["ops"], request["defined"], request["tuned"])
        self.implementations = dict.fromkeys(offer["coverage"], file)
        self.bind_addition(file)
        return offer

    def load_references(self, request: dict[str, Any]) -> None:
        for file in request["files"]:
            self.path = file["path"]
            reference = ReferenceFile(file, request["compiles"])
            self.implementations[file["name"]] = reference
            self.bind_addition(reference)

    def bind_addition(self, implementation: Implementation) -> None:
        """As number 0, to show what a call costs."""
        arrays = implementation.arrays
        one = arrays.module.ones(1)
        self.bound[0] = Bound(Binding(arrays, operator.add, [one, one], {}, one + one))

    def bind(self, request: dict[str, Any]) -> dict[str, Any]:
        loans = [Loan(lent) for lent in (*request["inputs"], *request["outputs"])]
        implementation = self.implementations[request["op"]]
        self.path, self.line = implementation.path, implementation.line(request["op"])
        binding, step = bind(implementation, request, loans)
        self.last_number += 1
        self.configured_for = Bound(binding, request, self.path, self.line, step.hint)
        self.bound[self.last_number] = self.configured_for
        return {
            "number": self.last_number,
            "has_prepared": step.has_prepared,
            "winograd": "winograd" in step.rounding
            or ("winograd_on_cuda" in step.rounding and request["gpu"] is not None),
            "own_ties": "own_ties" in step.rounding,
            "partial_sums": "partial_sums" in step.rounding,
            "hint": step.hint,
            "warnings": step.warnings,
        }

    def converts(self, request: dict[str, Any]) -> bool:
        return self.bound[request["number"]].binding.converts

    def release(self, request: dict[str, Any]) -> None:
        del self.bound[request["number"]]
        self.configured_for = None
