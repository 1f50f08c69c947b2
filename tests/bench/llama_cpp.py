"""Our decode rate for a GGUF file, with llama.cpp's own ggml as a plug-in, beside llama-bench's.

PREFIX has llama.cpp's bin, lib and include, as conda-forge's package does. Without a model, it
writes one of Qwen3-0.6B's sizes with random weights, for which it needs the Python package gguf.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from program import opscope, summary
from transformer_suites import ggml_options

CONTEXT = 128
STEPS = 48


def write_model(path: Path) -> None:
    """As Q4_K_M: q4_k, and q6_k for the head and for half of `attn_v` and `ffn_down`."""
    import gguf
    import numpy as np

    writer = gguf.GGUFWriter(path, "qwen3")
    random = np.random.default_rng(1)

    def matrix(name: str, n: int, k: int, is_finer: bool = False) -> None:
        kind = gguf.GGMLQuantizationType.Q6_K if is_finer else gguf.GGMLQuantizationType.Q4_K
        blocks = random.integers(256, size=(n, k // 256, 210 if is_finer else 144), dtype=np.uint8)
        scales = np.array([2**-14] if is_finer else [2**-13, 2**-10], np.float16).view(np.uint8)
        blocks[..., slice(208, 210) if is_finer else slice(4)] = scales
        writer.add_tensor(name + ".weight", blocks.reshape(n, -1), raw_dtype=kind)

    for key, value in (
        ("block_count", 28),
        ("context_length", 4096),
        ("embedding_length", 1024),
        ("feed_forward_length", 3072),
        ("attention.head_count", 16),
        ("attention.head_count_kv", 8),
        ("attention.key_length", 128),
        ("attention.value_length", 128),
        ("vocab_size", 151936),
    ):
        writer.add_uint32("qwen3." + key, value)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_tokenizer_model("none")
    matrix("token_embd", 151936, 1024, True)
    writer.add_tensor("output_norm.weight", np.ones(1024, np.float32))
    for layer in range(28):
        for name, n, k in (
            ("attn_q", 2048, 1024),
            ("attn_k", 1024, 1024),
            ("attn_v", 1024, 1024),
            ("attn_output", 1024, 2048),
            ("ffn_gate", 3072, 1024),
            ("ffn_up", 3072, 1024),
            ("ffn_down", 1024, 3072),
        ):
            matrix(f"blk.{layer}.{name}", n, k, layer % 2 == 0 and name in ("attn_v", "ffn_down"))
        for name, size in (("attn", 1024), ("ffn", 1024), ("attn_q", 128), ("attn_k", 128)):
            writer.add_tensor(f"blk.{layer}.{name}_norm.weight", np.ones(size, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def their_rate(prefix: Path, model: Path, threads: int) -> float:
    options = f"-p 0 -n {STEPS} -d {CONTEXT - STEPS // 2} -t {threads} -r 3 -fa 1 -ngl 0 -o json"
    command = [str(prefix / "bin/llama-bench"), "-m", str(model), *options.split()]
    done = subprocess.run(command, capture_output=True, check=True)
    return float(json.loads(done.stdout)[0]["avg_ts"])


def our_rate(prefix: Path, model: Path, threads: int) -> float:
    options = f"--phase decode --context {CONTEXT} --dtype f32 --threads {threads} --max-time 0.2"
    kernel = ggml_options(prefix / "include", prefix / "lib", "ggml-decode")
    run = opscope("run", "cpu", "--shapes", str(model), *options.split(), *kernel)
    stacks = {stack["name"]: stack for stack in run["networks"][0]["stacks"]}
    return float(stacks["ggml-decode"]["tokens_per_s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("model", type=Path, nargs="?")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = options.model or Path(folder, "qwen3-0.6b.gguf")
        if not options.model:
            write_model(model)
        for threads in options.threads:
            ratios = []
            for _ in range(options.turns):
                theirs = their_rate(options.prefix, model, threads)
                ours = our_rate(options.prefix, model, threads)
                print(f"  llama-bench {theirs:.1f} tokens/s, our sum {ours:.1f}", flush=True)
                ratios.append(ours / theirs)
            print(f"{threads} thread(s), ours over theirs: {summary(ratios)}; target: 0.85 to 1.15")


if __name__ == "__main__":
    main()
