"""Replays recorded Keras training steps on a GPU, beside PyTorch with cuDNN in one run.

Recordings are named MODEL-BATCH.rec; `make recordings` makes them where TensorFlow is installed.
Both sides start with the batch on the device, use Adam in float32 with TF32 off, and wait for the
end of each step. PyTorch gets the faster of its two memory layouts, and the smaller peak.
"""

import argparse
import importlib
import statistics
import time
from pathlib import Path
from typing import Any

from clearwing import _library
from clearwing._instruments import Replay, StepCost

STEPS = 15
TORCHVISION_NAMES = {
    "ResNet50": "resnet50",
    "MobileNetV2": "mobilenet_v2",
    "EfficientNetB0": "efficientnet_b0",
}


def torch_unet(torch: Any) -> Any:
    """The same network as fit_models.unet."""
    nn = torch.nn

    def twice(inputs: int, outputs: int) -> Any:
        layers = []
        for channels in (inputs, outputs):
            layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False)]
            layers += [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    def forward(x: Any) -> Any:
        skips = []
        for block in model.down:
            x = block(nn.functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for widen, block, skip in zip(model.widen, model.up, skips[-2::-1], strict=True):
            x = block(torch.cat([widen(x), skip], 1))
        return model.last(x).sigmoid()

    model = nn.Module()
    model.down = nn.ModuleList(map(twice, (3, 32, 64, 128), (32, 64, 128, 256)))
    model.widen = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in (128, 64, 32))
    model.up = nn.ModuleList(twice(2 * n, n) for n in (128, 64, 32))
    model.last = nn.Conv2d(32, 1, 1)
    model.forward = forward
    return model


def torch_step(torch: Any, name: str, batch: int, layout: Any) -> tuple[float, int]:
    """Returns a step's median seconds and its peak bytes."""
    if name == "UNet":
        model, side, loss = torch_unet(torch), 128, torch.nn.functional.mse_loss
        targets = torch.rand(batch, 1, side, side, device="cuda")
    else:
        model = importlib.import_module("torchvision").models.get_model(TORCHVISION_NAMES[name])
        side, loss = 224, torch.nn.functional.cross_entropy
        targets = torch.randint(1000, (batch,), device="cuda")
    model = model.cuda().to(memory_format=layout)
    images = torch.rand(batch, 3, side, side, device="cuda").contiguous(memory_format=layout)
    optimizer = torch.optim.Adam(model.parameters())
    seconds = []
    for _ in range(STEPS + 3):
        torch.cuda.reset_peak_memory_stats()
        started = time.perf_counter()
        optimizer.zero_grad()
        loss(model(images), targets).backward()
        optimizer.step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[3:]), torch.cuda.max_memory_allocated()


def replayed(path: Path, resident: bool) -> tuple[StepCost, str]:
    replay = Replay(path, resident)
    checksums = replay.checked_step()
    cost = replay.measure(STEPS)
    replay.close()
    assert checksums.are_finite()
    assert cost.launches > 0
    return cost, checksums.digest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="+")
    recordings = parser.parse_args().recordings
    torch = importlib.import_module("torch")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    print(f"{_library.in_use()[0].name}; PyTorch {torch.__version__}\n")
    print(
        "| Model, batch | Step, ms | PyTorch, ms | Ratio | With upload, ms | Peak, GiB "
        "| PyTorch, GiB | Ratio | Launches | Planning and launching, ms |"
    )
    print("|---" * 10 + "|")
    for path in recordings:
        name, _, batch = path.stem.rpartition("-")
        ours, digest = replayed(path, resident=True)
        uploading, second_digest = replayed(path, resident=False)
        assert digest == second_digest, "two runs must give the same bits"
        layouts = torch.contiguous_format, torch.channels_last
        runs = [torch_step(torch, name, int(batch), layout) for layout in layouts]
        seconds, peak = map(min, zip(*runs, strict=True))
        print(
            f"| {name}, {batch} | {ours.seconds * 1e3:.1f} | {seconds * 1e3:.1f} "
            f"| {ours.seconds / seconds:.2f} | {uploading.seconds * 1e3:.1f} "
            f"| {ours.peak_bytes / 2**30:.2f} | {peak / 2**30:.2f} | {ours.peak_bytes / peak:.2f} "
            f"| {ours.launches} | {ours.host_seconds * 1e3:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
