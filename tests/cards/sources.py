"""Collects the sources that Clearwing gives a target, by having the test driver pose as it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from compilers import BUILD, ROOT

from clearwing._command._tuning import profiles

HERE = Path(__file__).parent
MODELS = ("ResNet50-64", "MobileNetV2-64", "Transformer-16", "LSTM-32")
ROOMY = "memory-mib=16384"


def posed(words, *arguments, **variables):
    command = [ROOT / "scripts/pose", words, sys.executable, *arguments]
    variables = {"BUILD": BUILD, "CLEARWING_CHECKS": 0, **variables}
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]


def recordings(models):
    """Return a training step of the demo and of each model. Delete one to record it afresh."""
    scripts = {"demo": [ROOT / "examples/fashion_mnist.py"]}
    scripts |= {model: [ROOT / "bench/train.py", *model.split("-")] for model in models}
    paths = [BUILD / f"cards/{name}.rec" for name in scripts]
    for path, script in zip(paths, scripts.values(), strict=True):
        if not path.exists():
            own = path.with_suffix(f".{os.getpid()}")
            posed(f"dry-run {ROOMY}", "-m", "clearwing", "record", *script, "-o", own)
            own.replace(path)
    return paths


class Sources:
    """The folders stay, under build/cards, so that a kernel that fails can be read."""

    def __init__(self, target):
        self.target = target
        self.home = BUILD / f"cards/sources/{target}{os.environ.get('PYTEST_XDIST_WORKER', '')}"
        shutil.rmtree(self.home, ignore_errors=True)
        (self.home / "answers").mkdir(parents=True)
        target.save_answers(self.home / "answers")

    def _collect(self, kind, words, *arguments, **variables):
        folder = self.home / kind
        folder.mkdir(exist_ok=True)
        answers = self.home / "answers"
        posed(words, *arguments, GPU_ANSWERS=answers, CLEARWING_DUMP_DIR=folder, **variables)
        return sorted(folder.iterdir())

    def planned(self, kind, *work, changes=None):
        """Return the engine's kernels for some of engine_work.py, under a change to the profile."""
        profile = self.home / "changed.profile"
        profiles.save(profile, self.target.profile, changes or {})
        script = HERE / "engine_work.py"
        return self._collect(kind, f"dry-run {ROOMY}", script, *work, CLEARWING_PROFILE=profile)

    def of_models(self, models=MODELS):
        return self.planned("models", *recordings(models))

    def of_each_tile(self):
        """Each tile in turn is made the favourite, so it is chosen wherever it could ever be."""
        shipped = profiles.shipped(self.target.profile)
        tiles = {key: line for key, line in shipped.items() if key[5:].isdigit()}
        for favourite in tiles:
            changes = {key: (*line[:5], 1, 100) for key, line in tiles.items()}
            changes[favourite] = (*tiles[favourite][:5], 1000, 1)
            changes |= {"totals_tensors": (2,), "direct_speed": (0,)}
            found = self.planned("tiles", "products", "totals", changes=changes)
        return found

    def of_other_families(self):
        work = "other_products elementwise lone_bytes shared_launches unaligned_vectors reductions"
        work += " orderings thin_products attention rows"
        return self.planned("families", *work.split())

    def of_libraries(self):
        """These have to run, since their numbers decide what comes next."""
        script = HERE / "library_work.py"
        paths = self._collect("libraries", ROOMY, script, CLEARWING_PROFILE="cpu")
        return [path for path in paths if "#define NAME " not in path.read_text()]
