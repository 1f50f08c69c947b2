#!/usr/bin/env python3
"""opscope's `torch` stack, and its --end-to-end, beside a runtime in a plain script, on the CPU.

It needs PyTorch, torchvision, transformers and ONNX Runtime. The weights are random, so nothing is
downloaded. The vision models reach opscope as traces or as ONNX files, and the others as configs.
The plain script is a new process each time. One that has run other models would keep its freed
memory, and so be spared the thousands of page faults that a plain script has in each pass.

For a time end to end, the plain script stands between opscope and its Python worker, and takes a
round before each of the worker's. So a change in the machine's speed meets both.
"""

import argparse
import json
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import onnxruntime
import torch
import torchvision
import transformers
from program import opscope
from torch.fx.experimental.optimization import fuse

Step = Callable[[], object]
Job = tuple[Step, list[str]]
"""A model's step in PyTorch, and the same as opscope's selection."""

TOKENS = 256


def vision(name: str, folder: Path) -> Job:
    model = torchvision.models.get_model(name).eval()
    model = model if name.startswith("convnext") else fuse(model)
    model = model.to(memory_format=torch.channels_last)
    images = torch.rand(1, 3, 224, 224).contiguous(memory_format=torch.channels_last)
    with torch.profiler.profile(record_shapes=True) as profile:
        model(images)
    profile.export_chrome_trace(str(folder / "trace.json"))
    return lambda: model(images), ["--shapes", str(folder / "trace.json")]


def exported(name: str, folder: Path) -> Job:
    images = torch.rand(1, 3, 224, 224)
    with torch.inference_mode(False):
        model = torchvision.models.get_model(name.removesuffix("-onnx")).eval()
        torch.onnx.export(model, (images.clone(),), folder / "m.onnx", dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(folder / "m.onnx", options)
    feed = {session.get_inputs()[0].name: images.numpy()}
    return lambda: session.run(None, feed), ["--shapes", str(folder / "m.onnx")]


def saved(config: Any, folder: Path) -> list[str]:
    config.to_json_file(folder / "config.json", use_diff=False)
    return ["--shapes", str(folder / "config.json"), "--dtype", "f32"]


def distilbert(_: str, folder: Path) -> Job:
    config = transformers.DistilBertConfig()
    model = transformers.DistilBertModel(config).eval()
    words = torch.randint(1000, (1, TOKENS))
    return lambda: model(words), [*saved(config, folder), "--prompt", str(TOKENS)]


def smollm2(name: str, folder: Path) -> Job:
    config = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        tie_word_embeddings=True,
    )
    model = transformers.LlamaForCausalLM(config).eval()
    words = torch.randint(1000, (1, TOKENS))
    if name.endswith("prefill"):
        selection = [*saved(config, folder), "--phase", "prefill", "--prompt", str(TOKENS)]
        return lambda: model(words, logits_to_keep=1), selection
    cache = model(words[:, 1:], logits_to_keep=1).past_key_values

    def decode() -> None:
        model(words[:, :1], past_key_values=cache)
        cache.crop(-1)

    return decode, [*saved(config, folder), "--phase", "decode", "--context", str(TOKENS)]


JOBS = {
    "resnet50": vision,
    "efficientnet_b0": vision,
    "convnext_tiny": vision,
    "distilbert": distilbert,
    "smollm2-prefill": smollm2,
    "smollm2-decode": smollm2,
    "resnet18-onnx": exported,
    "mobilenet_v2-onnx": exported,
}


def plain_round(step: Step, seconds: float) -> list[float]:
    """The median pass in milliseconds, and the page faults of a pass."""
    step()
    times: list[float] = []
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    while sum(times) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults
    return [1e3 * statistics.median(times), faults / len(times)]


def stand_between(step: Step, arguments: list[str], log: TextIO) -> None:
    spinning_s = 0.25  # For which idle threads may go on.
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, *arguments], stdin=pipe, stdout=pipe, text=True, bufsize=1
    ) as worker:
        assert worker.stdin and worker.stdout
        for line in sys.stdin:
            if seconds := json.loads(line).get("seconds"):
                print(*plain_round(step, seconds), file=log, flush=True)
                time.sleep(spinning_s)
            worker.stdin.write(line)
            reply = worker.stdout.readline()
            time.sleep(spinning_s)
            print(reply, end="", flush=True)


def plain_script(name: str, log: str, *arguments: str) -> None:
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode(), open(log, "a") as file:
        step = JOBS[name](name, Path(folder))[0]
        if arguments:
            stand_between(step, list(arguments), file)
        else:
            print(*plain_round(step, 2), file=file)


def compare(name: str, selection: list[str], field: str, turns: int, folder: Path) -> None:
    log = folder / "plain.txt"
    script = folder / "plain"
    command = shlex.join([sys.executable, "-W", "ignore", __file__, "--plain", name, str(log)])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    options = ["--max-time", "0.05", "--threads", str(torch.get_num_threads())]
    if field == "forward":
        options += ["--impl", "torch", "--python", sys.executable]
    else:
        options += ["--end-to-end", "--filter", "down$|,c=3,", "--python", str(script)]
    rows = []
    for _ in range(turns):
        log.write_text("")
        if field == "forward":
            subprocess.run([script], check=True)
        own = opscope("run", "cpu", *selection, *options)["networks"][0][field]
        if not own.get("complete", True):
            sys.exit(f"{name} is incomplete")
        if field == "forward":
            subprocess.run([script], check=True)
        rounds = [map(float, line.split()) for line in log.read_text().splitlines()]
        ms, faults = (statistics.median(column) for column in zip(*rounds, strict=True))
        rows.append((ms, faults, own["median_us"] / 1e3 / ms))
    times, counts, ratios = zip(*rows, strict=True)
    print(
        f"{name}: plain script {statistics.median(times):.1f} ms, "
        f"with {statistics.median(counts):.0f} page faults; {field} over that "
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def main() -> None:
    if sys.argv[1:2] == ["--plain"]:
        plain_script(*sys.argv[2:])
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--turns", type=int, default=3, help="for a total")
    parser.add_argument("--whole-turns", type=int, default=5, help="for a time end to end")
    options = parser.parse_args()
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
            selection = JOBS[name](name, Path(folder))[1]
            if options.turns and JOBS[name] is not exported:
                compare(name, selection, "forward", options.turns, Path(folder))
            if options.whole_turns and JOBS[name] is not vision:
                compare(name, selection, "end_to_end", options.whole_turns, Path(folder))


if __name__ == "__main__":
    main()
