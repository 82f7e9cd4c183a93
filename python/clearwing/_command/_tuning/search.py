"""Improves a profile one change at a time, the likeliest gains first."""

import math
from collections.abc import Iterator

from clearwing._command._tuning.profiles import Settings, as_lines
from clearwing._command._tuning.trials import Trials, Workload

_LEAST_GAIN = 0.98  # a smaller one may be noise
_PROMISING = 1.03  # a tile must rate this much above its rival to be worth a trial
_MOST_TILES = 32

# Rows, columns, depth, and one work-item's rows and columns.
_TILES = (
    *((128, 128, 8, 8, 8), (128, 64, 16, 8, 8), (64, 128, 16, 8, 8), (64, 64, 8, 8, 8)),
    *((64, 64, 16, 8, 4), (64, 64, 16, 4, 4), (128, 64, 8, 8, 8), (128, 64, 8, 8, 4)),
    *((64, 128, 8, 4, 8), (128, 64, 16, 8, 4), (128, 128, 16, 8, 8), (128, 128, 8, 16, 8)),
    *((64, 64, 8, 8, 4), (64, 64, 8, 4, 4), (128, 32, 16, 8, 4), (128, 32, 8, 8, 4)),
    *((128, 32, 16, 4, 4), (32, 32, 16, 4, 4), (32, 32, 8, 4, 4), (32, 32, 8, 8, 4)),
)
_GPU_CHOICES = {
    "winograd_cost": (0, 25, 55, 110),
    "interleave_rows": (0, 1),
    "subgroup_width": (0, 16),
    "unrolled_depth": (2, 4, 32),
    "unrolled_stores": (0, 1),
    "totals_tensors": (0, 1),
    "depthwise_columns": (2, 4, 8),
    "depthwise_rows": (1, 2, 4),
    "depthwise_strip": (2, 4, 8),
    "depthwise_groups": (4, 8, 16, 32),
    "reduce.groups_per_unit": (2, 8, 16),
    "reduce.unroll": (1, 2, 4, 8),
    "fused.group": (64, 128),
    "direct_speed": (0, 12, 30),
    "tile_overhead": (8, 24, 64),
    "partial_cost": (15, 40, 120),
    "launch_cost": (300_000, 1_200_000, 4_000_000),
}
_CPU_CHOICES = {
    "cpu_gemm_depth": (128, 256, 512),
    "cpu_gemm_rows": (4, 6, 8, 12),
    "cpu_private_kib": (96, 192, 384, 768),
    "cpu_vector_floats": (4, 8, 16),
    "fused.width": (4, 8),
    "fused.stretch": (4096, 65536),
    "reduce.stretch": (16384, 262144),
}


def _describe(change: Settings) -> str:
    return ", ".join(as_lines(change))


class Search:
    """The best changes so far, and the workload's seconds without and with them."""

    def __init__(self, trials: Trials, shipped: Settings, recording: Workload | None) -> None:
        """Time the shipped profile on the recording, or on common shapes sized for the device."""
        self.changes: Settings = {}
        self._trials, self._shipped = trials, shipped
        self._is_cpu = shipped.get("cpu_shape") == (1,)
        gigaflops = 4 * 512**3 / trials.baseline(("product", "512")) / 1e9
        self._product = ("product", "4096" if gigaflops > 2000 else "1024")
        self._workload = recording or ("common", str(min(math.ceil(gigaflops / 150), 32)))
        self.seconds_before = self.seconds_after = trials.baseline(self._workload)

    def run(self) -> None:
        """Try everything. Whatever interrupts this leaves `changes` sound."""
        if not self._is_cpu:
            self._try_tiles()
        for change in self._choices():
            self._try(change)
        if not self._is_cpu:
            for key in self._tiles():
                self._try({key: (0,)})

    def _current(self) -> Settings:
        return self._shipped | self.changes

    def _tiles(self) -> Settings:
        lines = self._current().items()
        return {key: line for key, line in lines if key.startswith("tile_") and len(line) > 1}

    def _choices(self) -> Iterator[Settings]:
        for key, values in (_CPU_CHOICES if self._is_cpu else _GPU_CHOICES).items():
            for value in values:
                has_no_subgroups = key == "subgroup_width" and key not in self._shipped
                if self._shipped.get(key, (0,)) != (value,) and not has_no_subgroups:
                    yield {key: (value,)}

    def _try(self, change: Settings) -> None:
        """Keep a change if it wins twice, against a rival that was timed in between."""

        def seconds(changes: Settings) -> float:
            return self._trials.seconds(self._workload, changes, _describe(change))

        candidate = self.changes | change
        first = seconds(candidate)
        if first > _LEAST_GAIN * self.seconds_after:
            return
        self.seconds_after = min(self.seconds_after, seconds(self.changes))
        if not self.changes:
            self.seconds_before = self.seconds_after
        slower = max(first, seconds(candidate))
        if slower <= _LEAST_GAIN * self.seconds_after:
            self.changes, self.seconds_after = candidate, slower

    def _rate(self, tile: tuple[int, ...]) -> float:
        """Return a tile's speed when it is the only one, in products a second."""
        alone: Settings = dict.fromkeys(self._tiles(), (0,)) | {"tile_1": (*tile, 50, 2)}
        return 1 / self._trials.seconds(self._product, alone, f"tile {' '.join(map(str, tile))}")

    def _try_tiles(self) -> None:
        """Measure the shipped tiles' speeds, and then let in other tiles that beat them."""
        self._trials.baseline(self._product)
        shipped = self._tiles()
        rates = {tile[:5]: self._rate(tile[:5]) for tile in shipped.values()}
        if not any(rates.values()):
            return
        # A profile's costs assume the scale of its shipped speeds.
        scale = max(tile[5] for tile in shipped.values()) / max(rates.values())

        def line(shape: tuple[int, ...], resident: int) -> tuple[int, ...]:
            return (*shape, max(round(scale * rates[shape]), 1), resident)

        self._try({key: line(tile[:5], tile[6]) for key, tile in shipped.items()})
        for shape in (shape for shape in _TILES if shape not in rates):
            rates[shape] = self._rate(shape)
            tiles = self._tiles()
            rivals = [t for t in tiles.values() if t[0] <= shape[0] and t[1] <= shape[1]]
            if rates[shape] > _PROMISING * max((rates[t[:5]] for t in rivals), default=0):
                twins = (key for key, tile in tiles.items() if tile[:2] == shape[:2])
                unused = (f"tile_{n}" for n in range(1, _MOST_TILES) if f"tile_{n}" not in tiles)
                self._try({next(twins, None) or next(unused): line(shape, 3)})
