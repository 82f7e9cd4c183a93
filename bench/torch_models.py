"""The networks of fit_models.py in plain PyTorch, and a loop that trains them on host data."""

import importlib
from typing import Any

import torch
from torch import nn

# Words, length, width, heads and layers.
DECODERS = {"GPT2": (50257, 1024, 768, 12, 12), "Transformer": (2000, 128, 256, 4, 4)}
TORCHVISION_NAMES = {
    "ResNet18": "resnet18",
    "ResNet50": "resnet50",
    "MobileNetV2": "mobilenet_v2",
    "EfficientNetB0": "efficientnet_b0",
}


def unet() -> Any:
    """The same network as fit_models.unet."""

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


def decoder(words: int, length: int, width: int, heads: int, layers: int) -> Any:
    """The same network as fit_models.decoder, with PyTorch's fused attention."""

    def forward(tokens: Any) -> Any:
        x = model.words(tokens) + model.positions
        for block in model.blocks:
            x = block(x, model.mask, is_causal=True)
        return nn.functional.linear(model.norm(x), model.words.weight).flatten(0, 1)

    model = nn.Module()
    model.words = nn.Embedding(words, width)
    model.positions = nn.Parameter(torch.zeros(length, width))
    model.mask = nn.Buffer(nn.Transformer.generate_square_subsequent_mask(length))
    model.blocks = nn.ModuleList(
        nn.TransformerEncoderLayer(
            width, heads, 4 * width, 0, "gelu", batch_first=True, norm_first=True
        )
        for _ in range(layers)
    )
    model.norm = nn.LayerNorm(width)
    model.forward = forward
    return model


def lstm(words: int = 2000, width: int = 128) -> Any:
    """The same network as fit_models.two_layer_lstm, on cuDNN's fused layers."""
    model = nn.Module()
    model.words, model.scores = nn.Embedding(words, width), nn.Linear(width, words)
    model.layers = nn.LSTM(width, width, 2, batch_first=True)
    model.forward = lambda x: model.scores(model.layers(model.words(x))[0]).flatten(0, 1)
    return model


def mlp() -> Any:
    return nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Dropout(0.2), nn.Linear(256, 10))


def with_data(name: str, rows: int) -> tuple[Any, Any, Any] | None:
    """Returns the model, its inputs and its targets, or None if it has no counterpart here."""
    if name in (*DECODERS, "LSTM"):
        words, length, *_ = DECODERS.get(name, (2000, 64))
        tokens = torch.randint(words, (rows, length))
        return lstm() if name == "LSTM" else decoder(*DECODERS[name]), tokens, tokens.roll(-1)
    if name == "UNet":
        return unet(), torch.rand(rows, 3, 128, 128), torch.rand(rows, 1, 128, 128)
    if name == "MLP":
        return mlp(), torch.rand(rows, 784), torch.randint(10, (rows,))
    if name not in TORCHVISION_NAMES:
        return None
    model = importlib.import_module("torchvision").models.get_model(TORCHVISION_NAMES[name])
    return model, torch.rand(rows, 3, 224, 224), torch.randint(1000, (rows,))


class Loop:
    """Eager, with Adam. The data is pinned and taken in order, which spares it all host copies."""

    def __init__(self, model: Any, x: Any, y: Any, layout: Any, device: str = "cuda") -> None:
        self.device = device
        self.model = model.to(device, memory_format=layout)
        self.x, self.y = x.contiguous(memory_format=layout), y
        if device == "cuda":
            self.x, self.y = self.x.pin_memory(), y.pin_memory()
        self.optimizer = torch.optim.Adam(self.model.parameters())

    def epoch(self, batch: int) -> float:
        """Returns the last loss, which is the only one read."""
        self.model.train()
        for rows in zip(self.x.split(batch), self.y.split(batch), strict=True):
            x, y = (each.to(self.device, non_blocking=True) for each in rows)
            self.optimizer.zero_grad()
            if y.is_floating_point():
                loss = nn.functional.mse_loss(self.model(x), y)
            else:
                loss = nn.functional.cross_entropy(self.model(x), y.flatten())
            loss.backward()
            self.optimizer.step()
        return float(loss.item())

    def predict(self) -> None:
        self.model.eval()
        with torch.no_grad():
            self.model(self.x[:1].to(self.device)).cpu()
