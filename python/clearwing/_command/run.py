"""Run an unchanged Python program, with its TensorFlow, PyTorch, CuPy and Numba on OpenCL.

The Python processes that it starts, such as workers and Jupyter kernels, get the device too.
"""

import argparse
import os
import sys
from pathlib import Path

from clearwing import _system


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this subcommand's arguments."""
    parser.usage = "%(prog)s [-h] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module by name")
    parser.add_argument(
        "program", nargs=argparse.REMAINDER, help="the script or module, and its arguments"
    )


def main(arguments: argparse.Namespace) -> int:
    """Become a Python that runs the program, so its signals and exit status are its own."""
    program = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not program:
        arguments.parser.error("name a script to run, or a module after -m")
    startup = str(Path(__file__).absolute().parent / "startup")
    search_path = os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m" if arguments.is_module else "--", *program]
    _system.become(command, {**os.environ, "PYTHONPATH": search_path})
