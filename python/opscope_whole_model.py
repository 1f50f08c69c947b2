"""Times whole models for opscope, which sends a line of JSON for each request."""

from __future__ import annotations

import importlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from opscope_bridge.whole_models import Model, load_config, load_onnx

PACKAGES = {"onnxruntime": ["onnx", "onnxruntime"], "transformers": ["torch", "transformers"]}


def waited_ns() -> dict[str, int]:
    """How long each thread has been kept from a CPU."""
    waits = {}
    for task in Path("/proc/self/task").iterdir():
        try:
            waits[task.name] = int((task / "schedstat").read_text().split()[1])
        except OSError:
            continue  # It has just ended.
    return waits


class Service:
    def __init__(self) -> None:
        self.models: dict[int, Model] = {}
        self.last_s: dict[int, float] = {}
        self.networks: dict[str, Any] = {}

    def find_runtime(self, model: dict[str, Any], device: str) -> dict[str, str]:
        name = "onnxruntime" if model["onnx_path"] else "transformers"
        try:
            first, runtime = (importlib.import_module(package) for package in PACKAGES[name])
        except ImportError as error:
            wanted = " ".join(PACKAGES[name])
            wanted += "-gpu" if device != "cpu" and name == "onnxruntime" else ""
            raise RuntimeError(
                f"{error} in {sys.executable}, and timing end to end needs it. Run `pip install"
                f" {wanted}` in a virtual environment, and name that interpreter with --python"
            ) from None
        beneath = f", torch {first.__version__}" if name == "transformers" else ""
        return {"name": name, "version": runtime.__version__ + beneath}

    def load(
        self, number: int, model: dict[str, Any], device: str, threads: int, free_bytes: int
    ) -> None:
        if model["onnx_path"]:
            self.models[number] = load_onnx(model, device, threads)
        else:
            self.models[number] = load_config(model, device, threads, free_bytes, self.networks)

    def take_round(self, number: int, seconds: float) -> dict[str, Any]:
        model = self.models[number]
        # A pass that outlasts the round has nothing to gain from another before it.
        if self.last_s.get(number, 0) < max(seconds, 1):
            model.step()
        times: list[float] = []
        waits = []
        while sum(times) < seconds and len(times) < 1000:
            before = waited_ns()
            start = time.perf_counter()
            output = model.step()
            times.append(time.perf_counter() - start)
            waits.append(max((ns - before.get(k, ns) for k, ns in waited_ns().items()), default=0))
        if not model.is_finite(output):
            raise RuntimeError("its output is not finite")
        self.last_s[number] = times[-1]
        return {
            "launches": 1,
            "stop": "time",
            "times_us": [1e6 * own for own in times],
            "waits_us": [0 if model.is_on_gpu else ns / 1e3 for ns in waits],
            **{"probes_us": [], "turns_us": [], "meeting": 0, "place": 0, "clocks": None},
        }


def main() -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the libraries print must not get among the replies.
    service = Service()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"result": getattr(service, request.pop("call"))(**request)}
        except Exception as error:
            reply = {"error": " ".join((str(error) or repr(error)).split())[:500]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
