"""Fine-tunes a Hugging Face language model on a short text, and generates with it. It is plain
PyTorch, written for CUDA, and needs `pip install transformers`.

clearwing run examples/torch_language_model.py
"""

import argparse
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXT = """\
An old graphics card still has two thousand multipliers, and nothing to do with them.
Give it a tensor, and it wakes up. Give it a gradient, and it learns.
"""
ROWS, LENGTH = 4, 32


def continuation(model: Any, tokenizer: Any, prompt: str) -> str:
    tokens = tokenizer(prompt, return_tensors="pt").to(model.device)
    options = {"max_new_tokens": 24, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    return str(tokenizer.decode(model.eval().generate(**tokens, **options)[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="or a folder")
    parser.add_argument("--text", type=Path, help="a file to learn, instead of two lines on cards")
    parser.add_argument("--prompt", default="An old graphics card")
    parser.add_argument("--steps", type=int, default=20)
    arguments = parser.parse_args()
    text = arguments.text.read_text(encoding="utf-8-sig") if arguments.text else TEXT
    if not text.strip() or not arguments.prompt:
        parser.error("the text and the prompt must not be empty")

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = AutoModelForCausalLM.from_pretrained(arguments.model).to(device)
    print(f"Before: {continuation(model, tokenizer, arguments.prompt)!r}")

    tokens = torch.tensor(tokenizer(text, verbose=False).input_ids)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-4)
    model.train()
    for step in range(1, arguments.steps + 1):
        places = torch.randint(len(tokens), (ROWS, 1)) + torch.arange(LENGTH)
        rows = tokens[places % len(tokens)].to(device)  # the text goes round
        loss = model(rows, labels=rows).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 5 == 0:
            print(f"Step {step}: loss {loss.item():.3f}")
    print(f"After: {continuation(model, tokenizer, arguments.prompt)!r}")


if __name__ == "__main__":
    main()
