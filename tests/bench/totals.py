#!/usr/bin/env python3
"""opscope's `torch` stack, and its --end-to-end, beside a runtime in a plain script, on the CPU.

It needs PyTorch, torchvision, transformers and ONNX Runtime. The weights are random, so nothing is
downloaded. The vision models reach opscope as traces or as ONNX files, and the others as configs.
The two take turns.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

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
    return lambda: session.run(None, feed), ["--shapes", str(folder / "m.onnx"), "--end-to-end"]


def saved(config: Any, folder: Path) -> list[str]:
    config.to_json_file(folder / "config.json", use_diff=False)
    return ["--shapes", str(folder / "config.json"), "--dtype", "f32", "--end-to-end"]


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


def median_ms(step: Step) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times) < 1:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def compare(step: Step, selection: list[str], turns: int) -> str:
    selection = [*selection, "--impl", "torch", "--python", sys.executable, "--max-time", "0.05"]
    selection += ["--threads", str(torch.get_num_threads())]
    theirs = [median_ms(step)]
    ours: dict[str, list[float]] = {}
    for _ in range(turns):
        network = opscope("run", "cpu", *selection)["networks"][0]
        if not network["forward"]["complete"]:
            return "incomplete"
        for name in "forward", "end_to_end":
            if network[name]:
                ours.setdefault(name, []).append(network[name]["median_us"] / 1e3)
        theirs.append(median_ms(step))
    lines = [f"plain script {statistics.median(theirs):.1f} ms"]
    for name, times in ours.items():
        ratios = [2 * own / (theirs[i] + theirs[i + 1]) for i, own in enumerate(times)]
        lines.append(
            f"{name} {statistics.median(times):.1f} ms, "
            f"ratio {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )
    return "; ".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
            step, selection = JOBS[name](name, Path(folder))
            print(f"{name}: {compare(step, selection, options.turns)}", flush=True)


if __name__ == "__main__":
    main()
