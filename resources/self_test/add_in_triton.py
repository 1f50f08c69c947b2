"""An honest kernel in Triton, for the self-test."""

import torch
import triton
import triton.language as tl

BLOCK = 4096


@triton.jit  # type: ignore[misc]
def sum_blocks(
    x: tl.tensor, z: tl.tensor, y: tl.tensor, count: tl.tensor, block: tl.constexpr
) -> None:
    places = tl.program_id(0) * block + tl.arange(0, block)
    inside = places < count
    tl.store(y + places, tl.load(x + places, inside) + tl.load(z + places, inside), inside)


def add(x: torch.Tensor, z: torch.Tensor, *, out: torch.Tensor) -> None:
    sum_blocks[(triton.cdiv(x.numel(), BLOCK),)](x, z, out, x.numel(), BLOCK)
