"""Times keras-hub's `generate` with GPT-2 small, beside Keras on JAX.

The weights are random, the batch is one sequence, and the sampler is greedy. Both sides compute in
float32 with TF32 off, each in a process of its own. A token's time is the difference between the
fastest calls that make many tokens and few, so it leaves out the pass over the prompt.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import timeit
from typing import Any

import numpy as np
from fit_gpu import SETTINGS

# The vocabulary, layers, heads, width and inner width
SIZES = {"small": (50257, 12, 12, 768, 3072), "tiny": (1000, 2, 4, 64, 256)}
POSITIONS, PROMPT, FEW, REPEATS = 1024, 8, 4, 3


def language_model(size: str) -> Any:
    hub = importlib.import_module("keras_hub")
    model = hub.models.GPT2CausalLM(hub.models.GPT2Backbone(*SIZES[size]), preprocessor=None)
    random = np.random.default_rng(0)  # since each backend has random numbers of its own
    for weight in model.weights:
        if len(weight.shape) > 1:
            weight.assign(0.05 * random.standard_normal(weight.shape, "float32"))
    model.compile(sampler="greedy")
    return model


def measure(model: Any, length: int) -> dict[str, Any]:
    def generate(count: int) -> Any:
        given = np.arange(length)[None] < length - count
        inputs = {"token_ids": given * np.arange(length, dtype="int32"), "padding_mask": given}
        # No token is this one, but the loop has to look for it as it would for a text's end.
        return model.generate(inputs, stop_token_ids=[-1])["token_ids"][0]

    def seconds(count: int) -> float:
        return min(timeit.repeat(lambda: generate(count), number=1, repeat=REPEATS))

    many = length - PROMPT
    tokens = generate(many).tolist()
    whole = seconds(many)
    return {"tokens": tokens, "rate": (many - FEW) / (whole - seconds(FEW)), "call": 1e3 * whole}


def measure_in_child(side: str) -> Any:
    backend = {"KERAS_BACKEND": "jax" if side == "jax" else "tensorflow"}
    command = [sys.executable, __file__, *sys.argv[1:], "--child", side]
    output = subprocess.check_output(command, env=os.environ | SETTINGS | backend, text=True)
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lengths", nargs="*", default=[128, 1024], type=int, metavar="LENGTH")
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--no-peer", action="store_true", help="leave out JAX")
    parser.add_argument("--child", choices=["clearwing", "jax"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not all(PROMPT + FEW < each <= POSITIONS for each in arguments.lengths):
        parser.error(f"a length must be from {PROMPT + FEW + 1} to {POSITIONS}")
    if arguments.child:
        if arguments.child == "clearwing":
            importlib.import_module("clearwing.tensorflow")
        model = language_model(arguments.size)
        print(json.dumps([measure(model, length) for length in arguments.lengths]))
        return
    sides = {"Clearwing": measure_in_child("clearwing")}
    if not arguments.no_peer:
        sides["Keras on JAX"] = measure_in_child("jax")
    print(importlib.import_module("clearwing._library").chosen_names()[0], end="\n\n")
    print("| Length | Side | Tokens a second | Whole call, ms | Tokens as Clearwing's |")
    print("|---" * 5 + "|")
    for at, length in enumerate(arguments.lengths):
        for side, runs in sides.items():
            run = runs[at]
            same = np.mean(np.equal(run["tokens"], sides["Clearwing"][at]["tokens"]))
            print(f"| {length} | {side} | {run['rate']:.0f} | {run['call']:.1f} | {same:.0%} |")


if __name__ == "__main__":
    main()
