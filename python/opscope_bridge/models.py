"""KernelBench's `Model` and `ModelNew` as kernels. Both get the same parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opscope_bridge.arrays import ELEMENT_TYPES

MODEL_SEED = 42

Template = list[list[Any]]
"""A model's arguments: `[]` for each tensor, and `[value]` for anything else."""


def build_model(kind: Any, init: list[Any], **keywords: Any) -> Any:
    import torch

    torch.manual_seed(MODEL_SEED)
    return kind(*init, **keywords)


def weights_of(model: Any) -> dict[str, Any]:
    tensors = (*model.named_parameters(), *model.named_buffers())
    return {name: one.detach() for name, one in tensors if one.is_floating_point()}


def filled_in(template: Template, arrays: Any) -> list[Any]:
    rest = list(arrays)
    return [place[0] if place else rest.pop(0) for place in template]


def as_kernel(
    model: Any, template: Template, names: list[str], arrays: list[Any], dtype: str
) -> tuple[Callable[..., Any], list[Any]]:
    """The last arrays are the weights of those `names`, and the model takes them by name."""
    import torch

    count = len(arrays) - len(names)
    own = weights_of(model.to(arrays[0].device, getattr(torch, ELEMENT_TYPES[dtype])))
    for name, given in zip(names, arrays[count:], strict=True):
        if name in own and own[name].shape == given.shape:
            own[name].copy_(given)
    return lambda *data: model(*filled_in(template, data)), arrays[:count]
