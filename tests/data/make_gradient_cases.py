"""Writes the golden cases of the gradients into a folder, from PyTorch's autograd in float64."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional

Tensors = dict[str, torch.Tensor]

torch.manual_seed(1)


def drawn(*dims: int, gain: float = 1.0) -> torch.Tensor:
    """Few digits keep the files small, and f32 holds them exactly."""
    return ((torch.randn(dims) * gain * 64).round() / 64).double().requires_grad_()


def write(name: str, op: str, params: dict[str, int], inputs: Tensors, outputs: Tensors) -> None:
    def entries(tensors: Tensors) -> dict[str, object]:
        return {
            key: {
                "dtype": "f32",
                "shape": list(tensor.shape),
                "data": [float(f"{value:.9g}") for value in tensor.flatten().tolist()],
            }
            for key, tensor in tensors.items()
        }

    largest = max(float(tensor.detach().abs().max()) for tensor in outputs.values())
    case = {
        "name": name,
        "source": f"PyTorch {torch.__version__}'s autograd, in f64",
        "op": op,
        "params": params,
        "inputs": entries(inputs),
        "outputs": entries(outputs),
        "tolerance": {"abs": float(f"{1e-5 * largest:.3g}"), "rel": 2e-5},
    }
    Path(sys.argv[1], name + ".json").write_text(json.dumps(case, separators=(",", ":")) + "\n")


def gradients(y: torch.Tensor, leaves: Tensors) -> tuple[torch.Tensor, Tensors]:
    """A drawn dy, and the gradient of each leaf under its name with a d before it."""
    dy = drawn(*y.shape)
    found = torch.autograd.grad(y, list(leaves.values()), dy)
    return dy, {"d" + name: one for name, one in zip(leaves, found, strict=True)}


def attention(name: str, q_len: int, kv_len: int, v_head_dim: int = 8, **params: int) -> None:
    q, k, v = drawn(2, 4, q_len, 8), drawn(2, 2, kv_len, 8), drawn(2, 2, kv_len, v_head_dim)
    logits = q @ k.repeat_interleave(2, 1).mT / 8**0.5
    if cap := params.get("softcap"):
        logits = cap * (logits / cap).tanh()
    if params.get("causal"):
        behind = torch.arange(kv_len - q_len, kv_len)[:, None] - torch.arange(kv_len)
        hidden = (behind < 0) | (behind >= params.get("window", kv_len))
        logits = logits.masked_fill(hidden, -torch.inf)
    if params.get("sinks"):
        logits = torch.cat([logits, drawn(4, 1, 1).expand(2, 4, q_len, 1)], -1)
    y = logits.softmax(-1)[..., :kv_len] @ v.repeat_interleave(2, 1)
    leaves = {"q": q, "k": k, "v": v}
    dy, outputs = gradients(y, leaves)
    inputs = {**leaves, "y": y, "dy": dy, "lse": logits.logsumexp(-1)}
    write("attention_bwd_" + name, "attention_bwd", params, inputs, outputs)


def linear() -> None:
    x, w = drawn(5, 19), drawn(7, 19)
    dy, found = gradients(functional.linear(x, w), {"x": x, "w": w})
    for op, given, made in (("data", {"w": w}, "dx"), ("weights", {"x": x}, "dw")):
        inputs = {name: one[None] for name, one in {"dy": dy, **given}.items()}
        write(f"linear_bwd_{op}_odd", "linear_bwd_" + op, {}, inputs, {made: found[made][None]})


def norms() -> None:
    x, w, bias = (drawn(5, 37) + 0.5), drawn(37), drawn(37)
    dy, outputs = gradients(functional.rms_norm(x, [37], w, 1e-5), {"x": x, "w": w})
    rstd = (x.square().mean(1, keepdim=True) + 1e-5).rsqrt()
    write("rms_norm_bwd_odd", "rms_norm_bwd", {}, {"dy": dy, "x": x, "w": w, "rstd": rstd}, outputs)
    y = functional.layer_norm(x, [37], w, bias)
    dy, outputs = gradients(y, {"x": x, "w": w, "bias": bias})
    variance, mean = torch.var_mean(x, 1, correction=0, keepdim=True)
    inputs = {"dy": dy, "x": x, "w": w, "rstd": (variance + 1e-5).rsqrt(), "mean": mean}
    write("layer_norm_bwd_odd", "layer_norm_bwd", {}, inputs, outputs)


def activation(
    op: str, function: Callable[[torch.Tensor], torch.Tensor], suffix: str = "odd", **params: int
) -> None:
    leaves = {"x": drawn(2, 37, gain=3), **({"up": drawn(2, 37)} if op.endswith("glu") else {})}
    dy, outputs = gradients(function(leaves["x"]) * leaves.get("up", 1), leaves)
    write(f"{op}_bwd_{suffix}", op + "_bwd", params, {"dy": dy, **leaves}, outputs)


attention("plain", 5, 9)
attention("causal", 7, 7, causal=1)
attention("window", 5, 11, causal=1, window=4)
attention("cap_and_sinks", 6, 6, 5, causal=1, softcap=2, sinks=1)
linear()
norms()
activation("relu", functional.relu)
for name in ("silu", "swiglu"):
    activation(name, functional.silu)
for name in ("gelu", "geglu"):
    activation(name, functional.gelu, "erf", tanh=0)
    activation(name, lambda x: functional.gelu(x, approximate="tanh"), "tanh", tanh=1)
