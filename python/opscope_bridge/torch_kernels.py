"""PyTorch as an implementation: what `--impl torch` runs. It is an ordinary plug-in."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

torch.backends.cudnn.benchmark = True
warnings.filterwarnings("ignore", ".*quantized.*deprecated")

FLOATS = ["f32", "tf32", "f16", "bf16"]
INTEGERS = ["u8", "s8", "s32"]
CONVOLUTIONS = ["conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"]
TRANSFORMER_OPS = ["attention", "linear", "rope", "rms_norm", "layer_norm", "softmax"]
TRANSFORMER_OPS += ["swiglu", "gelu", "relu", "silu", "sigmoid", "clip", "add", "mul"]
TRANSFORMER_OPS += ["broadcast_add", "broadcast_mul", "batch_norm", "geglu", "grouped_linear"]
GRADIENTS = ["attention_bwd", "linear_bwd_data", "linear_bwd_weights", "rms_norm_bwd"]
GRADIENTS += ["layer_norm_bwd", "swiglu_bwd", "geglu_bwd", "gelu_bwd", "relu_bwd", "silu_bwd"]

dtypes = {
    **dict.fromkeys(TRANSFORMER_OPS + GRADIENTS, ["f32", "f16", "bf16"]),
    **dict.fromkeys([*CONVOLUTIONS, "matmul_bwd_data", "matmul_bwd_weights"], FLOATS),
    "matmul": [*FLOATS, "s8"],
    "max_pool": FLOATS + INTEGERS,
    "avg_pool": FLOATS + INTEGERS,
    "adaptive_avg_pool": INTEGERS,
    "sub_scale_sum": ["f32"],
}
layouts = ["nhwc", "nchw"]
# cuDNN may choose a transform without saying so, and each layout's averages break ties otherwise.
# In 16 bits, the gradients add up their taps, images, rows or tiles in that type.
rounding = {
    **dict.fromkeys(CONVOLUTIONS, ["winograd_on_cuda"]),
    **dict.fromkeys(["conv_bwd_data", "conv_bwd_weights"], ["winograd_on_cuda", "partial_sums"]),
    **dict.fromkeys(["attention_bwd", "layer_norm_bwd"], ["partial_sums"]),
    **dict.fromkeys(["avg_pool", "adaptive_avg_pool"], ["own_ties"]),
}


class Geometry:
    """A convolution's fields as PyTorch takes them. It pads both ends of an axis alike."""

    def __init__(self, fields: dict[str, Any]) -> None:
        axes = "dhw" if "d" in fields else "hw"
        self.stride = [fields["stride_" + axis] for axis in axes]
        self.dilation = [fields["dilation_" + axis] for axis in axes]
        self.groups = fields["groups"]
        ends = [(fields["pad_" + axis], fields["pad_end_" + axis]) for axis in axes]
        self.padding = [min(both) for both in ends]
        # The rest is added to the input, in the timing. `functional.pad` wants the last axis first.
        self.rest = [pad - min(both) for both in reversed(ends) for pad in both]
        self.is_uneven = any(self.rest)
        self.zeros = [0] * len(axes)
        last = torch.channels_last_3d if "d" in fields else torch.channels_last
        self.order = last if fields["layout"] == "nhwc" else torch.contiguous_format

    def padded(self, x: Tensor) -> Tensor:
        return functional.pad(x, self.rest) if self.is_uneven else x

    def forward(self, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
        steps = (self.stride, self.padding, self.dilation, False, self.zeros, self.groups)
        return torch.convolution(self.padded(x), w, bias, *steps)

    def gradient(self, number: int, dy: Tensor, x: Tensor, w: Tensor) -> Tensor:
        """0 for the data's and 1 for the weights'. `x` is padded already."""
        steps = (self.stride, self.padding, self.dilation, False, self.zeros, self.groups)
        wanted = [number == 0, number == 1, False]
        return torch.ops.aten.convolution_backward(dy, x, w, None, *steps, wanted)[number]


Filter = tuple[Tensor, Geometry]


def prepare_conv_fwd(w: Tensor, /, **fields: Any) -> Filter:
    geometry = Geometry(fields)
    return w.contiguous(memory_format=geometry.order), geometry


def conv_fwd(x: Tensor, prepared: Filter) -> Tensor:
    return prepared[1].forward(x, prepared[0], None)


def prepare_conv_bias_relu(w: Tensor, bias: Tensor, /, **fields: Any) -> tuple[Filter, Tensor]:
    return prepare_conv_fwd(w, **fields), bias


def conv_bias_relu(x: Tensor, prepared: Filter, bias: Tensor) -> Tensor:
    return prepared[1].forward(x, prepared[0], bias).relu_()


def prepare_conv_bwd_data(w: Tensor, /, **fields: Any) -> tuple[Tensor, Geometry, Tensor]:
    w, geometry = prepare_conv_fwd(w, **fields)
    shape = [fields[name] for name in "ncdhw" if name in fields]
    return w, geometry, geometry.padded(w.new_zeros(shape)).contiguous(memory_format=geometry.order)


def conv_bwd_data(dy: Tensor, prepared: tuple[Tensor, Geometry, Tensor]) -> Tensor:
    w, geometry, x = prepared
    dx = geometry.gradient(0, dy, x, w)
    return functional.pad(dx, [-pad for pad in geometry.rest]) if geometry.is_uneven else dx


def conv_bwd_weights(x: Tensor, dy: Tensor, /, **fields: Any) -> Tensor:
    geometry = Geometry(fields)
    taps = [fields[name] for name in "trs" if name in fields]
    shape = [fields["k"], fields["c"] // geometry.groups, *taps]
    w = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=geometry.order)
    return geometry.gradient(1, dy, geometry.padded(x), w)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    if a.dtype != torch.int8:
        return a @ b
    if a.dim() > 2 or (a.is_cuda and (a.shape[0] <= 16 or b.shape[0] % 8 or b.shape[1] % 8)):
        raise NotImplementedError("PyTorch has no s8 product of this shape")
    return torch._int_mm(a, b)


def matmul_bwd_data(dc: Tensor, b: Tensor) -> Tensor:
    return dc @ b.mT


def matmul_bwd_weights(a: Tensor, dc: Tensor) -> Tensor:
    return a.mT @ dc


def pooled(x: Tensor, zero_point: int, pool: Callable[[Tensor], Tensor]) -> Tensor:
    """Integers are pooled as quantized tensors, over the same memory."""
    if x.is_floating_point():
        return pool(x)
    if x.is_cuda:
        raise NotImplementedError("PyTorch pools integers only on the CPU")
    kind = {torch.uint8: torch.quint8, torch.int8: torch.qint8, torch.int32: torch.qint32}[x.dtype]
    quantized = torch._empty_affine_quantized([0], scale=1.0, zero_point=zero_point, dtype=kind)
    y = pool(quantized.set_(x.untyped_storage(), 0, x.shape, x.stride()))
    return x.new_empty(0).set_(y.untyped_storage(), 0, y.shape, y.stride())


def window(fields: dict[str, Any]) -> list[tuple[int, int]]:
    """Its size, stride and padding."""
    names = [("r", "s"), ("stride_h", "stride_w"), ("pad_h", "pad_w")]
    return [(fields[down], fields[across]) for down, across in names]


def max_pool(x: Tensor, /, *, zero_point: int, ceil_mode: int, **fields: Any) -> Tensor:
    return pooled(
        x,
        zero_point,
        lambda own: functional.max_pool2d(own, *window(fields), ceil_mode=bool(ceil_mode)),
    )


def avg_pool(
    x: Tensor, /, *, zero_point: int, ceil_mode: int, count_include_pad: int, **fields: Any
) -> Tensor:
    flags = (bool(ceil_mode), bool(count_include_pad))
    return pooled(x, zero_point, lambda own: functional.avg_pool2d(own, *window(fields), *flags))


def adaptive_avg_pool(x: Tensor, /, *, zero_point: int, out_h: int, out_w: int) -> Tensor:
    return pooled(x, zero_point, lambda own: functional.adaptive_avg_pool2d(own, (out_h, out_w)))


def sub_scale_sum(x1: Tensor, x2: Tensor, *, out: Tensor) -> None:
    torch.sub(x1, x2, out=out).mul_(0.023).add_(x2)


@functools.lru_cache(maxsize=16)
def causal_mask(q_len: int, kv_len: int, window: int, device: torch.device) -> Tensor:
    seen = torch.ones(q_len, kv_len, dtype=torch.bool, device=device).tril(kv_len - q_len)
    return seen.triu(kv_len - q_len - window + 1) if window else seen


def mask_for(q: Tensor, k: Tensor, causal: int, window: int) -> tuple[Tensor | None, bool]:
    """Also the value for `is_causal`, which means another mask where the lengths differ."""
    q_len, kv_len = q.shape[2], k.shape[2]
    if window or (causal and 1 < q_len < kv_len):
        return causal_mask(q_len, kv_len, window, q.device), False
    return None, bool(causal) and q_len > 1


def plain_logits(q: Tensor, k: Tensor, fields: dict[str, Any]) -> Tensor:
    """In f32, for what PyTorch's own attention lacks. Each group's heads lie along a third axis."""
    logits = grouped(q, k) @ k.float()[:, :, None].mT / math.sqrt(q.shape[3])
    if cap := fields["softcap"]:
        logits = logits.div_(cap).tanh_().mul_(cap)
    return logits


def grouped(rows: Tensor, k: Tensor) -> Tensor:
    return rows.float().unflatten(1, (k.shape[1], -1))


def masked(logits: Tensor, fields: dict[str, Any]) -> Tensor:
    if not fields["causal"]:
        return logits
    seen = causal_mask(fields["q_len"], fields["kv_len"], fields["window"], logits.device)
    return logits.masked_fill(~seen, -math.inf)


def attention(q: Tensor, k: Tensor, v: Tensor, /, *sinks: Tensor, **fields: Any) -> Tensor:
    if fields["softcap"] or sinks:
        logits = masked(plain_logits(q, k, fields), fields)
        if sinks:
            column = sinks[0].view(k.shape[1], -1, 1, 1).expand(*logits.shape[:-1], 1)
            logits = torch.cat((logits, column), -1)
        shares = logits.softmax(-1)[..., : k.shape[2]]
        return (shares @ v.float()[:, :, None]).flatten(1, 2).to(q.dtype)
    mask, is_causal = mask_for(q, k, fields["causal"], fields["window"])
    return functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=is_causal, enable_gqa=q.shape[1] != k.shape[1]
    )


def plain_attention_bwd(inputs: list[Tensor], fields: dict[str, Any]) -> tuple[Tensor, ...]:
    q, k, v = inputs[:3]
    y, dy, lse = (grouped(own, k) for own in inputs[3:])
    logits = plain_logits(q, k, fields)
    shares = (masked(logits, fields) - lse[..., None]).exp_()
    gains = (dy @ v.float()[:, :, None].mT).sub_((dy * y).sum(-1, keepdim=True))
    gains.mul_(shares).div_(math.sqrt(q.shape[3]))
    if cap := fields["softcap"]:
        gains.mul_(1 - (logits / cap).square_())
    dq = (gains @ k.float()[:, :, None]).flatten(1, 2)
    dk, dv = (gains.mT @ grouped(q, k)).sum(2), (shares.mT @ dy).sum(2)
    return tuple(own.to(q.dtype) for own in (dq, dk, dv))


def attention_bwd(
    q: Tensor, k: Tensor, v: Tensor, y: Tensor, dy: Tensor, lse: Tensor, /, **fields: Any
) -> tuple[Tensor, ...]:
    """Older releases take no grouped heads here, so those are repeated, and their sums added."""
    if q.is_cuda:
        raise NotImplementedError("PyTorch's GPU kernels need the state of their own forward pass")
    if fields["softcap"] or v.shape[3] != q.shape[3]:
        return plain_attention_bwd([q, k, v, y, dy, lse], fields)
    seen, is_causal = mask_for(q, k, fields["causal"], fields["window"])
    mask = None if seen is None else q.new_zeros(seen.shape).masked_fill_(~seen, -torch.inf)
    group = q.shape[1] // k.shape[1]
    k, v = (own.repeat_interleave(group, 1) if group > 1 else own for own in (k, v))
    dq, dk, dv = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward(
        dy, q, k, v, y, lse, 0.0, is_causal, attn_mask=mask
    )
    dk, dv = (own.unflatten(1, (-1, group)).sum(2).contiguous() for own in (dk, dv))
    return dq.contiguous(), dk, dv


def linear(x: Tensor, w: Tensor, *, weights: int) -> Tensor:
    if weights:
        raise NotImplementedError("PyTorch does not take ggml's blocks")
    return functional.linear(x, w)


def grouped_linear(x: Tensor, w: Tensor, *, weights: int, out: Tensor) -> None:
    """One batched product for the experts that get a row more, and one for the others."""
    if weights:
        raise NotImplementedError("PyTorch does not take ggml's blocks")
    least, busier = divmod(len(x), len(w))
    cut = busier * (least + 1)
    for rows, own in ((slice(cut), w[:busier]), (slice(cut, len(x)), w[busier:])):
        if rows.stop > (rows.start or 0):
            by_expert = (len(own), -1)
            torch.bmm(
                x[rows].unflatten(0, by_expert), own.mT, out=out[rows].unflatten(0, by_expert)
            )


def linear_bwd_data(dy: Tensor, w: Tensor) -> Tensor:
    return dy @ w


def linear_bwd_weights(dy: Tensor, x: Tensor) -> Tensor:
    return dy.T @ x


def rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat((a * cos - b * sin, b * cos + a * sin), -1).to(x.dtype)


def rms_norm(x: Tensor, w: Tensor, *, eps: float) -> Tensor:
    return functional.rms_norm(x, w.shape, w, eps)


def layer_norm(x: Tensor, w: Tensor, bias: Tensor, *, eps: float) -> Tensor:
    return functional.layer_norm(x, w.shape, w, bias, eps)


def rms_norm_bwd(dy: Tensor, x: Tensor, w: Tensor, rstd: Tensor) -> tuple[Tensor, Tensor]:
    """On the CPU, PyTorch has no kernel for it, and takes such steps in f32."""
    normed = x * rstd
    passed = dy.float() * w
    dx = (passed - normed * (passed * normed).mean(1, keepdim=True)) * rstd
    return dx.to(x.dtype), (dy * normed).sum(0).to(x.dtype)


def layer_norm_bwd(
    dy: Tensor, x: Tensor, w: Tensor, rstd: Tensor, mean: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """On the CPU, the weights must have the type of the mean."""
    w = w if x.is_cuda else w.float()
    dx, dw, dbias = torch.ops.aten.native_layer_norm_backward(
        dy, x, w.shape, mean, rstd, w, w, [True] * 3
    )
    return dx, dw.to(x.dtype), dbias.to(x.dtype)


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def swiglu(x: Tensor, up: Tensor) -> Tensor:
    return functional.silu(x) * up


def gelu(x: Tensor, *, tanh: int) -> Tensor:
    return functional.gelu(x, approximate="tanh" if tanh else "none")


def geglu(x: Tensor, up: Tensor, *, tanh: int) -> Tensor:
    return gelu(x, tanh=tanh) * up


def gelu_bwd(dy: Tensor, x: Tensor, *, tanh: int) -> Tensor:
    dx: Tensor = torch.ops.aten.gelu_backward(dy, x, approximate="tanh" if tanh else "none")
    return dx


def silu_bwd(dy: Tensor, x: Tensor) -> Tensor:
    dx: Tensor = torch.ops.aten.silu_backward(dy, x)
    return dx


def relu_bwd(dy: Tensor, x: Tensor) -> Tensor:
    dx: Tensor = torch.ops.aten.threshold_backward(dy, x, 0)
    return dx


def swiglu_bwd(dy: Tensor, x: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    return silu_bwd(dy * up, x), dy * silu(x)


def geglu_bwd(dy: Tensor, x: Tensor, up: Tensor, *, tanh: int) -> tuple[Tensor, Tensor]:
    return gelu_bwd(dy * up, x, tanh=tanh), dy * gelu(x, tanh=tanh)


def relu(x: Tensor) -> Tensor:
    return x.relu()


def silu(x: Tensor) -> Tensor:
    return functional.silu(x)


def add(x: Tensor, z: Tensor) -> Tensor:
    return x + z


def mul(x: Tensor, z: Tensor) -> Tensor:
    return x * z


def sigmoid(x: Tensor) -> Tensor:
    return x.sigmoid()


def clip(x: Tensor, *, low: int, high: int) -> Tensor:
    return x.clamp(low, high)


def broadcast_add(x: Tensor, z: Tensor) -> Tensor:
    return x + z[:, None]


def broadcast_mul(x: Tensor, z: Tensor) -> Tensor:
    return x * z[:, None]


def batch_norm(
    x: Tensor, w: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, *, eps: float
) -> Tensor:
    return functional.batch_norm(x, mean, variance, w, bias, eps=eps)
