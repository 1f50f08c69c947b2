#!/usr/bin/env python3
"""opscope's sum of ResNet-50's convolutions beside PyTorch's profiler, on the CPU.

The two take turns. PyTorch, which only this benchmark needs, runs the whole network.
"""

import argparse
import statistics
from typing import Any

import torch
from program import opscope

OPS = "conv_fwd,conv_bwd_data,conv_bwd_weights"


class ResNet50:
    def __init__(self) -> None:
        self.stem = self.unit(3, 64, 7, 2)
        self.blocks: list[tuple[Any, Any]] = []
        channels = 64
        for stage, count in enumerate((3, 4, 6, 3)):
            width = 64 << stage
            for block in range(count):
                stride = 2 if stage > 0 and block == 0 else 1
                steps = [self.unit(channels, width, 1, 1), torch.nn.ReLU()]
                steps += [self.unit(width, width, 3, stride), torch.nn.ReLU()]
                main = torch.nn.Sequential(*steps, self.unit(width, 4 * width, 1, 1))
                shortcut = self.unit(channels, 4 * width, 1, stride)
                self.blocks.append((main, shortcut if block == 0 else torch.nn.Identity()))
                channels = 4 * width

    @staticmethod
    def unit(channels: int, filters: int, size: int, stride: int) -> Any:
        conv = torch.nn.Conv2d(channels, filters, size, stride, size // 2, bias=False)
        unit = torch.nn.Sequential(conv, torch.nn.BatchNorm2d(filters))
        return unit.to(memory_format=torch.channels_last)

    def step(self, images: Any) -> None:
        x = torch.nn.functional.max_pool2d(self.stem(images).relu(), 3, 2, 1)
        for main, shortcut in self.blocks:
            x = (main(x) + shortcut(x)).relu()
        x.mean().backward()


def profiled_us(network: ResNet50, images: Any) -> dict[str, float]:
    steps = 3
    network.step(images)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for _ in range(steps):
            network.step(images)
    totals = {event.key: event.cpu_time_total / steps for event in profile.key_averages()}
    return {
        "forward": totals["aten::convolution"],
        "backward": totals["aten::convolution_backward"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    network = ResNet50()
    images = torch.rand(options.batch, 3, 224, 224).contiguous(memory_format=torch.channels_last)
    images.requires_grad_()  # The sum has the first layer's data gradient too.
    selection = ["--preset", "resnet50", "--op", OPS, "--layout", "nhwc", "--max-time", "0.2"]
    selection += ["--batch", str(options.batch), "--threads", str(torch.get_num_threads())]
    ratios: dict[str, list[float]] = {"forward": [], "backward": []}
    for _ in range(options.turns):
        peer = profiled_us(network, images)
        ours = opscope("run", "cpu", *selection)["networks"][0]
        for name, values in ratios.items():
            values.append(ours[name]["median_us"] / peer[name])
    for name, values in ratios.items():
        spread = f"from {min(values):.2f} to {max(values):.2f}"
        print(
            f"{name}, sum of layers over the profiler's: {statistics.median(values):.2f}, {spread}"
        )


if __name__ == "__main__":
    main()
