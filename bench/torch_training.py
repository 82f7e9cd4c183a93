"""Times one unchanged PyTorch training loop under `clearwing run`, and then without it.

Without it, the loop runs on CUDA with TF32 off and cuDNN's autotuning on, or on the CPU where there
is no CUDA. Each side has a process. A step's time is the fastest epoch's, divided by its steps.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import timeit
from typing import Any

from fit import checked_case
from fit_gpu import beside

GPU_CASES = ["ResNet50:64", "MobileNetV2:64", "GPT2:4"]
CPU_CASES = ["ResNet18:8", "Transformer:8"]
EPOCHS = 4


def measure(case: str, steps: int) -> dict[str, Any]:
    """Trains in this process, with the same weights and data on either side."""
    torch, models = map(importlib.import_module, ("torch", "torch_models"))
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    device = "cuda" if torch.cuda.is_available() else "cpu"
    name, batch = case.split(":")
    parts = models.with_data(name, int(batch) * steps)
    if not parts:
        sys.exit(f"there is no model {name} in torch_models.py")
    loop = models.Loop(*parts, torch.contiguous_format, device)
    figures = {"loss": loop.epoch(int(batch)), "device": "the CPU"}
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    seconds = min(timeit.repeat(lambda: loop.epoch(int(batch)), number=1, repeat=EPOCHS))
    if device == "cuda":
        figures["peak"] = torch.cuda.max_memory_allocated() / 2**30
        figures["device"] = torch.cuda.get_device_name()
    return figures | {"step": 1e3 * seconds / steps}


def measure_in_child(case: str, steps: int, *launcher: str) -> dict[str, Any]:
    command = [sys.executable, *launcher, __file__, "--steps", str(steps), "--child", case]
    figures: dict[str, Any] = json.loads(subprocess.check_output(command).splitlines()[-1])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=checked_case, metavar="MODEL:BATCH")
    parser.add_argument("--steps", type=int, help="in an epoch")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(measure(arguments.cases[0], arguments.steps)))
        return
    has_cuda = importlib.import_module("torch").cuda.is_available()
    steps = arguments.steps or (16 if has_cuda else 4)
    print("| Model:batch | Step, ms | PyTorch | Peak, GiB | PyTorch | Loss | PyTorch | Load |")
    print("|---" * 8 + "|")
    for case in arguments.cases or (GPU_CASES if has_cuda else CPU_CASES):
        ours = measure_in_child(case, steps, "-m", "clearwing", "run")
        peer = measure_in_child(case, steps)
        cells = (beside(key, ours, peer) for key in ("step", "peak", "loss"))
        print(f"| {case} | {' | '.join(cells)} | {os.getloadavg()[0]:.1f} |", flush=True)
    print(f"Clearwing ran on {ours['device']}, and PyTorch on {peer['device']}.")


if __name__ == "__main__":
    main()
