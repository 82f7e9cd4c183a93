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
GPT2_WORDS, GPT2_LENGTH = 50257, 1024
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
        skips: list[Any] = []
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


def torch_gpt2(torch: Any) -> Any:
    """The same network as fit_models.decoder, with PyTorch's fused attention."""
    nn = torch.nn
    width = 768

    def forward(tokens: Any) -> Any:
        x = model.words(tokens) + model.positions
        for block in model.blocks:
            x = block(x, model.mask, is_causal=True)
        return nn.functional.linear(model.norm(x), model.words.weight).flatten(0, 1)

    model = nn.Module()
    model.words = nn.Embedding(GPT2_WORDS, width)
    model.positions = nn.Parameter(torch.zeros(GPT2_LENGTH, width))
    model.mask = nn.Buffer(nn.Transformer.generate_square_subsequent_mask(GPT2_LENGTH))
    model.blocks = nn.ModuleList(
        nn.TransformerEncoderLayer(
            width, 12, 4 * width, 0, "gelu", batch_first=True, norm_first=True
        )
        for _ in range(12)
    )
    model.norm = nn.LayerNorm(width)
    model.forward = forward
    return model


def torch_step(torch: Any, name: str, batch: int, layout: Any) -> tuple[float, int]:
    """Returns a step's median seconds and its peak bytes."""
    loss = torch.nn.functional.cross_entropy
    if name == "GPT2":
        model = torch_gpt2(torch)
        inputs = torch.randint(GPT2_WORDS, (batch, GPT2_LENGTH), device="cuda")
        targets = inputs.roll(-1).flatten()
    elif name == "UNet":
        model, loss = torch_unet(torch), torch.nn.functional.mse_loss
        inputs = torch.rand(batch, 3, 128, 128, device="cuda")
        targets = torch.rand(batch, 1, 128, 128, device="cuda")
    else:
        model = importlib.import_module("torchvision").models.get_model(TORCHVISION_NAMES[name])
        inputs = torch.rand(batch, 3, 224, 224, device="cuda")
        targets = torch.randint(1000, (batch,), device="cuda")
    model, inputs = model.cuda().to(memory_format=layout), inputs.contiguous(memory_format=layout)
    optimizer = torch.optim.Adam(model.parameters())
    seconds = []
    for _ in range(STEPS + 3):
        torch.cuda.reset_peak_memory_stats()
        started = time.perf_counter()
        optimizer.zero_grad()
        loss(model(inputs), targets).backward()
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
        layouts = [torch.contiguous_format] + [torch.channels_last] * (name != "GPT2")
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
