"""Fine-tunes a pretrained GPT-2 with LoRA in 2 GB of device memory, and generates text with it.

Only small low-rank updates to the attention layers are trained, so the optimiser needs next to no
memory. The model comes from Hugging Face. docs/transformers.md says what to install.
"""

import argparse
import os
from pathlib import Path
from typing import Any

os.environ.setdefault("CLEARWING_MEMORY_LIMIT", "2G")

import keras
import keras_hub
import numpy as np

import clearwing.tensorflow

TEXT = """\
The clearwing moth flies by day, and looks like a wasp.
The clearwing moth has no sting, but the birds do not know that.
Its wings lose their scales on its first flight, and become as clear as glass.
Its caterpillar lives for two years inside a poplar tree, and eats the wood.
"""


def windows(tokens: Any, length: int, count: int) -> tuple[dict[str, Any], Any]:
    """Return random stretches of the text, which goes round, and the token after each token."""
    starts = np.random.default_rng(0).integers(len(tokens), size=(count, 1))
    rows = np.take(tokens, starts + np.arange(length + 1), mode="wrap")
    return {"token_ids": rows[:, :-1], "padding_mask": np.ones((count, length), bool)}, rows[:, 1:]


def continuation(model: Any, tokenizer: Any, prompt: str, count: int) -> str:
    tokens = np.asarray(tokenizer(prompt))
    row = np.pad(tokens, (0, count))[None]
    inputs = {"token_ids": row, "padding_mask": np.arange(row.size)[None] < tokens.size}
    return str(tokenizer.detokenize(model.generate(inputs, stop_token_ids=None)["token_ids"][0]))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="hf://distilbert/distilgpt2", help="or a folder")
    parser.add_argument("--text", type=Path, help="a file to learn, instead of the text above")
    parser.add_argument("--prompt", default="The clearwing moth")
    parser.add_argument("--save", type=Path, metavar="NAME.lora.h5", help="for the updates")
    numbers = {"rank": 8, "epochs": 4, "steps": 15, "batch": 4, "length": 64, "write": 32}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=positive, default=default, help=f"({default})")
    options = parser.parse_args()
    if options.text and not options.text.is_file():
        parser.error(f"{options.text} is no file")
    text = options.text.read_text(encoding="utf-8-sig") if options.text else TEXT
    if not text or not options.prompt:
        parser.error("neither the text nor the prompt may be empty")
    if options.save and not options.save.name.endswith(".lora.h5"):
        parser.error("the name for --save must end with .lora.h5")

    keras.utils.set_random_seed(0)
    tokenizer = keras_hub.tokenizers.GPT2Tokenizer.from_preset(options.preset)
    model = keras_hub.models.GPT2CausalLM.from_preset(options.preset, preprocessor=None)
    model.backbone.enable_lora(options.rank)
    model.compile(keras.optimizers.Adam(3e-3), weighted_metrics=[], sampler="greedy")
    print("Before:", continuation(model, tokenizer, options.prompt, options.write))

    x, y = windows(np.asarray(tokenizer(text)), options.length, options.steps * options.batch)
    model.fit(x, y, batch_size=options.batch, epochs=options.epochs, shuffle=False, verbose=2)
    print("After:", continuation(model, tokenizer, options.prompt, options.write))
    print(f"Peak device memory: {clearwing.stats()['peak_bytes'] / 2**20:.0f} MiB")
    if options.save:
        model.backbone.save_lora_weights(options.save)


if __name__ == "__main__":
    main()
