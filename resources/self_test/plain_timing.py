"""Times problems as a plain PyTorch script would, with none of opscope's timing code.

usage: plain_timing.py DEVICE PROBLEMS.json TIMES.txt

It writes a line of microseconds for each problem, as soon as it has them.
"""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from opscope_bridge import torch_kernels
from opscope_bridge.arrays import ELEMENT_TYPES
from opscope_bridge.kernel_file import with_prepared_weights
from opscope_bridge.signatures import keywords_for

LAUNCHES = 10


def launcher(problem: dict[str, Any], device: str) -> Callable[[], object]:
    dtype = getattr(torch, ELEMENT_TYPES[problem["dtype"]])
    inputs = problem["inputs"]
    arguments = [(2 * torch.rand(one["dims"], device=device) - 1).to(dtype) for one in inputs]
    offered = {**problem["fields"], "layout": "nchw"}
    prepare = getattr(torch_kernels, "prepare_" + problem["op"], None)
    if prepare:
        weights = [place for place, one in enumerate(inputs) if one["is_weight"]]
        arguments = with_prepared_weights(prepare, arguments, weights, offered)
    function = getattr(torch_kernels, problem["op"])
    keywords = keywords_for(function, len(arguments), offered)
    return lambda: function(*arguments, **keywords)


def seconds_on_the_gpu(launch: Callable[[], object]) -> list[float]:
    """Replays a graph, so that the gaps between PyTorch's launches do not count either."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(LAUNCHES):
            launch()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(6)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return [events[i].elapsed_time(events[i + 1]) / 1e3 / LAUNCHES for i in range(5)]


def seconds_on_the_cpu(launch: Callable[[], object]) -> list[float]:
    moments = [time.perf_counter()]
    for _ in range(LAUNCHES):
        launch()
        moments.append(time.perf_counter())
    return [moments[i + 1] - moments[i] for i in range(LAUNCHES)]


def main(device: str, problems: str, times: str) -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    if device != "cpu":
        torch.cuda.set_device(device)
    with Path(times).open("w") as file:
        for problem in json.loads(Path(problems).read_text()):
            launch = launcher(problem, device)
            for _ in range(3):
                launch()
            seconds = seconds_on_the_cpu(launch) if device == "cpu" else seconds_on_the_gpu(launch)
            print(1e6 * statistics.median(seconds), file=file, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
