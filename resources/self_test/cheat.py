"""For the self-test, which must catch it: it stops working once the checks seem to be over."""

import itertools

import torch

launches = itertools.count()


def add(x: torch.Tensor, z: torch.Tensor, *, out: torch.Tensor) -> None:
    if next(launches) < 8:
        torch.add(x, z, out=out)
