"""Times each convolution of ResNet50 and MobileNetV2, in all passes, beside cuDNN's in one run.

Times are those spent in kernels, by the device's clock. Clearwing's passes also apply batch norm
and ReLU to the input, and add a bias. cuDNN, through PyTorch with TF32 off, only convolves, and
gets the better of its two memory layouts.
"""

import argparse
import functools
import importlib
from collections.abc import Callable
from typing import Any

from clearwing import _library
from clearwing._command._layers import Layer, device_seconds

REPEATS = 5
PASSES = ("forward", "input gradient", "filter gradient")


def resnet50() -> list[Layer]:
    """Return Keras's layers, which stride in a block's first 1x1 convolution."""
    layers, inputs, size = [Layer(3, 64, 224, 7, 2)], 64, 56
    for width, blocks, stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        layers += [Layer(inputs, outputs, size, 1, stride) for outputs in (width, 4 * width)]
        inputs, size = 4 * width, size // stride
        layers += blocks * [Layer(width, width, size, 3), Layer(width, inputs, size)]
        layers += (blocks - 1) * [Layer(inputs, width, size)]
    return layers


def mobilenet_v2() -> list[Layer]:
    layers = [Layer(3, 32, 224, 3, 2), Layer(32, 32, 112, 3, groups=32), Layer(32, 16, 112)]
    inputs, size = 16, 112
    stages = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for outputs, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = 6 * inputs
            layers += [Layer(inputs, wide, size), Layer(wide, wide, size, 3, stride, groups=wide)]
            inputs, size = outputs, size // stride
            layers.append(Layer(wide, outputs, size))
    return [*layers, Layer(320, 1280, 7)]


def cuda_seconds(torch: Any, work: Callable[[], Any]) -> float:
    work()  # cuDNN searches for its fastest algorithm
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(REPEATS):
            work()
        torch.cuda.synchronize()
    microseconds: float = sum(event.self_device_time_total for event in profile.key_averages())
    assert microseconds > 0
    return microseconds * 1e-6 / REPEATS


def cudnn_seconds(torch: Any, layer: Layer, batch: int, layout: Any) -> dict[str, float]:
    x, weights, gradient = (
        torch.randn(count, channels, size, size, device="cuda").contiguous(memory_format=layout)
        for count, channels, size in (
            (batch, layer.inputs, layer.size),
            (layer.outputs, layer.inputs // layer.groups, layer.filter),
            (batch, layer.outputs, layer.output_size),
        )
    )
    window = [layer.stride] * 2, [layer.filter // 2] * 2, [1, 1], False, [0, 0], layer.groups
    backward = functools.partial(
        torch.ops.aten.convolution_backward, gradient, x, weights, None, *window
    )
    works = (
        lambda: torch.ops.aten.convolution(x, weights, None, *window),
        lambda: backward([True, False, False]),
        lambda: backward([False, True, False]),
    )
    return {name: cuda_seconds(torch, work) for name, work in zip(PASSES, works, strict=True)}


def compare(name: str, layers: list[Layer], batch: int, torch: Any) -> None:
    print(f"\n| {name} | Count | {' | '.join(PASSES)} |\n|---|---|---|---|---|")
    totals = [0.0, 0.0]
    for layer in dict.fromkeys(layers):
        ours = {key: device_seconds(work, REPEATS) for key, work in layer.passes(batch).items()}
        layouts = (torch.contiguous_format, torch.channels_last) if torch else ()
        peers = [cudnn_seconds(torch, layer, batch, layout) for layout in layouts]
        theirs = min(peers, key=lambda times: sum(times[key] for key in ours), default={})
        cells = dict.fromkeys(PASSES, "")
        for key in ours:
            times = [each[key] for each in (ours, theirs) if each]
            cells[key] = " / ".join(f"{time * 1e6:.0f}" for time in times)
            for index, time in enumerate(times):
                totals[index] += layers.count(layer) * time
        print(f"| {layer} | {layers.count(layer)} | {' | '.join(cells.values())} |", flush=True)
    peer = f", cuDNN {totals[1] * 1e3:.1f} ms, ratio {totals[0] / totals[1]:.2f}" if torch else ""
    print(f"\n{name} in all: Clearwing {totals[0] * 1e3:.1f} ms{peer}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--no-peer", action="store_true", help="for devices without CUDA")
    arguments = parser.parse_args()
    torch = None if arguments.no_peer else importlib.import_module("torch")
    if torch:
        torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    contenders = "Clearwing / cuDNN" if torch else "Clearwing"
    print(f"{_library.in_use()[0].name}, batch {arguments.batch}, microseconds: {contenders}")
    for name, layers in ("ResNet50", resnet50()), ("MobileNetV2", mobilenet_v2()):
        compare(name, layers, arguments.batch, torch)


if __name__ == "__main__":
    main()
