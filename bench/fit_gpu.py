"""Times real Keras `fit` and `predict_on_batch` on a GPU, beside Keras on JAX and plain PyTorch.

All train in float32 with TF32 off, on data that starts on the host. Each has a process, and the GPU
to itself from the start, since JAX and cuDNN tune as they warm up. A step's time is that of the
fastest epoch, divided by its steps. PyTorch gets the faster of its two memory layouts.

A case that ends in a dtype policy, such as GPT2:4:mixed_float16, runs only on Clearwing, and is set
beside its own float32 step.
"""

import argparse
import gc
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

from fit import checked_case

CASES = ["ResNet50:64", "MobileNetV2:64", "EfficientNetB0:64", "UNet:16", "GPT2:4", "LSTM:32"]
CASES += ["ViT:32", "BERT:32", "uwb_loc_v3:64", "MLP:32"]
CASES += ["ResNet50:64:mixed_float16", "GPT2:4:mixed_float16"]
POLICIES = ("mixed_float16", "mixed_bfloat16")
STEPS = {"uwb_loc_v3": 200, "MLP": 200, "Deep": 200, "LSTM": 50, "UNet": 50}
USUAL_STEPS, EPOCHS = 16, 3
SETTINGS = {"NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}

Figures = dict[str, float]


def median_ms(call: Callable[[], Any]) -> float:
    call()
    return 1e3 * statistics.median(timeit.repeat(call, number=1, repeat=41))


def time_keras(name: str, batch: int, steps: int, *policy: str) -> Figures:
    models = importlib.import_module("fit_models")
    model, x, y = models.compiled_with_data(name, batch * steps, *policy)
    first_loss = model.fit(x[:batch], y[:batch], batch_size=batch, verbose=0).history["loss"][0]
    starts: list[float] = []
    seconds: list[float] = []
    clock = importlib.import_module("keras").callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: starts.append(time.perf_counter()),
        on_epoch_end=lambda *_: seconds.append(time.perf_counter() - starts[-1]),
    )
    model.fit(x, y, batch_size=batch, epochs=EPOCHS, verbose=0, callbacks=[clock])
    predict = median_ms(lambda: model.predict_on_batch(x[:1]))
    return {"first_loss": first_loss, "step": 1e3 * min(seconds) / steps, "predict": predict}


def time_clearwing(name: str, batch: int, steps: int, *policy: str) -> Figures:
    importlib.import_module("clearwing.tensorflow")
    memory = importlib.import_module("tensorflow").config.experimental
    memory.reset_memory_stats("OPENCL:0")
    figures = time_keras(name, batch, steps, *policy)
    return figures | {"peak": memory.get_memory_info("OPENCL:0")["peak"] / 2**30}


def time_torch(name: str, batch: int, steps: int) -> Figures:
    models = importlib.import_module("torch_models")
    torch = importlib.import_module("torch")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    if not (parts := models.with_data(name, batch * steps)):
        return {}

    def time_layout(layout: Any) -> Figures:
        loop = models.Loop(*parts, layout)
        loop.epoch(batch)
        torch.cuda.reset_peak_memory_stats()
        step = 1e3 * min(timeit.repeat(lambda: loop.epoch(batch), number=1, repeat=2)) / steps
        peak = torch.cuda.max_memory_allocated() / 2**30
        return {"step": step, "predict": median_ms(loop.predict), "peak": peak}

    layouts = [torch.contiguous_format] + [torch.channels_last] * (parts[1].dim() == 4)
    runs = [time_layout(layout) for layout in layouts]
    return {key: min(run[key] for run in runs) for key in runs[0]}


SIDES: dict[str, Callable[..., Figures]] = {
    "clearwing": time_clearwing,
    "jax": time_keras,
    "torch": time_torch,
}


def measure(side: str, case: str) -> Figures:
    name, batch, *policy = case.split(":")
    gc.collect()
    return SIDES[side](name, int(batch), STEPS.get(name, USUAL_STEPS), *policy)


def measure_in_child(side: str, cases: list[str]) -> list[Figures]:
    backend = {"KERAS_BACKEND": "jax" if side == "jax" else "tensorflow"}
    command = [sys.executable, __file__, "--child", side, *cases]
    environment = os.environ | SETTINGS | backend
    output = subprocess.check_output(command, env=environment, text=True)
    return [json.loads(line) for line in output.splitlines()[-len(cases) :]]


def beside(key: str, ours: Figures, *peers: Figures) -> str:
    cells = (f"{p[key]:.2f} ({ours[key] / p[key]:.2f})" if key in p else "" for p in peers)
    return " | ".join([f"{ours[key]:.2f}", *cells])


def in_float32(case: str) -> str:
    plain, _, policy = case.rpartition(":")
    return plain if policy in POLICIES else case


def case_with_any_policy(case: str) -> str:
    checked_case(in_float32(case))
    return case


def check_first_loss(case: str, ours: Figures, peer: Figures) -> None:
    if not abs(ours["first_loss"] / peer["first_loss"] - 1) < 0.1:
        print(f"{case}: the first loss is {ours['first_loss']}, not {peer['first_loss']}")


def compare_with_peers(cases: list[str], figures: dict[str, Figures]) -> None:
    peers = [measure_in_child(side, cases) for side in ("jax", "torch")]
    print(
        "\n| Model:batch | `fit` step, ms | Keras on JAX | PyTorch | One row, ms | Keras on JAX "
        "| PyTorch | Peak, GiB | PyTorch |"
    )
    print("|---" * 9 + "|")
    for case, jax, torch in zip(cases, *peers, strict=True):
        ours = figures[case]
        times = (beside(key, ours, jax, torch) for key in ("step", "predict"))
        print(f"| {case} | {' | '.join(times)} | {beside('peak', ours, torch)} |")
        check_first_loss(case, ours, jax)


def compare_with_float32(cases: list[str], figures: dict[str, Figures]) -> None:
    print("\n| Model:batch:policy | `fit` step, ms | In float32 | Peak, GiB | In float32 |")
    print("|---" * 5 + "|")
    for case in cases:
        pair = figures[case], figures[in_float32(case)]
        print(f"| {case} | {beside('step', *pair)} | {beside('peak', *pair)} |")
        check_first_loss(case, *pair)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=CASES, type=case_with_any_policy, metavar="MODEL:BATCH[:POLICY]"
    )
    parser.add_argument("--child", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        for case in arguments.cases:
            print(json.dumps(measure(arguments.child, case)), flush=True)
        return
    plain = [case for case in arguments.cases if case == in_float32(case)]
    mixed = [case for case in arguments.cases if case not in plain]
    cases = list(dict.fromkeys([*plain, *map(in_float32, mixed), *mixed]))
    figures = dict(zip(cases, measure_in_child("clearwing", cases), strict=True))
    device = importlib.import_module("clearwing._library").chosen_names()[0]
    print(f"{device}. In brackets is Clearwing's figure over the one in that column.", flush=True)
    if mixed:
        compare_with_float32(mixed, figures)
    if plain:
        compare_with_peers(plain, figures)


if __name__ == "__main__":
    main()
