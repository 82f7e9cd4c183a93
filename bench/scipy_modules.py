"""Times random numbers and cupyx.scipy beside CuPy on an NVIDIA GPU, or else NumPy and SciPy."""

import argparse
import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np
from arrays import milliseconds

import clearwing.array


def cases(array: str, scipy: str, side: int) -> dict[str, Callable[[], Any]]:
    xp = importlib.import_module(array)
    parts = "ndimage", "signal", "sparse", "sparse.linalg", "special"
    ndimage, signal, sparse, solvers, special = (
        importlib.import_module(f"{scipy}.{part}") for part in parts
    )
    host, count, rng = np.random.default_rng(0), side * side, xp.random.default_rng(0)
    image = xp.asarray(host.random((side, side), np.float32))
    vector, mask, panel = image.ravel(), image > 0.5, image.reshape(-1, 64)

    def matrix(lengths: Any, columns: int) -> Any:
        starts = np.cumsum([0, *lengths], dtype=np.int32)
        indices = host.integers(columns, size=starts[-1], dtype=np.int32)
        parts = np.ones(len(indices), np.float32), indices, starts
        result = sparse.csr_matrix(tuple(map(xp.asarray, parts)), (len(lengths), columns))
        result.sum_duplicates()  # as CuPy's first product would, so that both time one matrix
        return result

    offsets = [-side, -1, 0, 1, side]
    grid = sparse.diags([1.0, 1.0, 4.0, 1.0, 1.0], offsets, (count, count), "csr", np.float32)
    skewed = matrix(np.minimum(host.zipf(1.8, count // 16), count // 4), count)
    regular = matrix([32] * len(panel), len(panel))
    definite = sparse.diags([-1.0, -1.0, 4.1, -1.0, -1.0], offsets, grid.shape, "csr", np.float32)
    # Six raised elements give six eigenvalues that stand apart from the rest.
    raised = np.zeros(count, np.float32)
    raised[host.choice(count, 6, replace=False)] = range(5, 11)
    spiked = (definite + sparse.diags(xp.asarray(raised))).tocsr()
    sections = xp.asarray(signal.butter(8, 0.2, output="sos"), np.float32)
    return {
        "standard_normal": lambda: rng.standard_normal(count, np.float32),
        "integers": lambda: rng.integers(0, 1000, count),
        "standard_gamma": lambda: rng.standard_gamma(2.5, count, np.float32),
        "poisson(50)": lambda: rng.poisson(50.0, count),
        "CSR 5-point @ vector": lambda: grid @ vector,
        "CSR power law @ vector": lambda: skewed @ vector,
        "CSR @ 64 columns": lambda: regular @ panel,
        "erfinv": lambda: special.erfinv(image),
        "gammainc": lambda: special.gammainc(np.float32(2.5), image),
        "j0": lambda: special.j0(image * 20),
        "gaussian_filter, sigma 2": lambda: ndimage.gaussian_filter(image, 2),
        "median_filter, 5 x 5": lambda: ndimage.median_filter(image, 5),
        "rotate, cubic": lambda: ndimage.rotate(image, 25, reshape=False, mode="mirror"),
        "label": lambda: ndimage.label(mask)[0],
        "fftconvolve, 65 x 65": lambda: signal.fftconvolve(image, image[:65, :65], "same"),
        "sosfilt, a channel a row": lambda: signal.sosfilt(sections, image),
        "sosfilt, one channel": lambda: signal.sosfilt(sections, vector),
        "welch, 1,024": lambda: signal.welch(vector, nperseg=1024)[1],
        "cg, 5-point": lambda: solvers.cg(definite, vector, rtol=1e-4)[0],
        "eigsh, 6 largest": lambda: solvers.eigsh(spiked, 6, tol=1e-4)[0],
    }


def main() -> None:
    has_cupy = importlib.util.find_spec("cupy") is not None
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096 if has_cupy else 1024)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("only", nargs="*", help="run the cases whose names have one of these")
    arguments = parser.parse_args()
    peer = ("cupy", "cupyx.scipy") if has_cupy else ("numpy", "scipy")
    theirs = cases(*peer, arguments.side)
    ours = cases("clearwing.array", "clearwing.array.cupyx.scipy", arguments.side)
    print(f"{'beside ' + peer[1]:26}{'ours, ms':>10}{'peer, ms':>10}{'speed':>8}")
    for name, case in ours.items():
        if arguments.only and not any(part in name for part in arguments.only):
            continue
        actual, expected = case().get(), theirs[name]()
        expected = expected.get() if has_cupy else expected
        # Random cases share no numbers with the peer's, so all are checked by their means.
        np.testing.assert_allclose(actual.mean(dtype=float), expected.mean(dtype=float), 0.01, 0.01)
        other = milliseconds(theirs[name], importlib.import_module(peer[0]), arguments.repeats)
        own = milliseconds(case, clearwing.array, arguments.repeats)
        print(f"{name:26}{own:10.3f}{other:10.3f}{other / own:8.2f}", flush=True)


if __name__ == "__main__":
    main()
