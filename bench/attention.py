"""Times attention, forward and backward in float32, beside PyTorch's fused kernels.

There are 12 heads of 64, and 8,192 tokens in all. Times are by the host's clock: medians of rounds
that alternate between the two.
"""

import argparse
import ctypes
import functools
import importlib
import statistics
import timeit
from typing import Any

import numpy as np

import clearwing
from clearwing import _library
from clearwing._command._tensor import Tensor, relative_error, upload
from clearwing._library import binding

TOKENS, HEADS, ROUNDS, TOLERANCE = 8192, 12, 7, 1e-4


def ours(operands: list[Tensor], depth: int, is_causal: bool) -> list[Tensor]:
    pointers = (each._as_parameter_ for each in operands[:3])
    given = binding.cw_attention(*pointers, scale=depth**-0.5, is_causal=is_causal)
    gradients = (ctypes.c_void_p * 3)()
    results = [Tensor("cw_attend_with_gradients", given, operands[3], gradients)]
    for gradient in gradients:
        results.append(Tensor("cw_retain", gradient))
        _library.checked.cw_release(gradient)
    clearwing.synchronize()
    return results


def pytorch(torch: Any, operands: list[Any], is_causal: bool) -> list[Any]:
    output = torch.nn.functional.scaled_dot_product_attention(*operands[:3], is_causal=is_causal)
    gradients = torch.autograd.grad(output, operands[:3], operands[3])
    if output.is_cuda:
        torch.cuda.synchronize()
    return [output, *gradients]


def compare(torch: Any, device: str, length: int, depth: int) -> None:
    shape = (4, max(TOKENS // length, 1), HEADS, length, depth)
    arrays = np.random.default_rng(0).standard_normal(shape, np.float32)
    theirs = [torch.from_numpy(each).to(device).requires_grad_() for each in arrays]
    own = [upload(each) for each in arrays]
    for is_causal in (False, True):
        sides = (
            functools.partial(ours, own, depth, is_causal),
            functools.partial(pytorch, torch, theirs, is_causal),
        )
        for result, expected in zip(*(side() for side in sides), strict=True):
            assert relative_error(result.numpy(), expected.detach().cpu().numpy()) < TOLERANCE
        rounds = [[timeit.timeit(side, number=1) for side in sides] for _ in range(ROUNDS)]
        a, b = (1e3 * statistics.median(each) for each in zip(*rounds, strict=True))
        print(f"| {length} | {'yes' if is_causal else 'no'} | {a:.2f} | {b:.2f} | {b / a:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lengths", type=int, nargs="*", default=[1024, 2048, 4096, 8192])
    parser.add_argument("--depth", type=int, default=64, help="of a head")
    arguments = parser.parse_args()
    torch = importlib.import_module("torch")
    device = _library.in_use()[0]
    print(f"{device.name} ({device.platform})\n")
    print("| Tokens | Causal | Clearwing, ms | PyTorch, ms | Speed |\n|---|---|---|---|---|")
    for length in arguments.lengths:
        compare(torch, "cpu" if device.kind == "CPU" else "cuda", length, arguments.depth)


if __name__ == "__main__":
    main()
