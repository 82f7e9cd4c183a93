"""Record a steady training step of a script, for `replay`, `profile` and `tune`.

The script runs until a step repeats an earlier one's plan, and is then interrupted. One that has no
variables, such as an array or Numba program, is recorded whole. The file holds ops, shapes and
kernels; of weights and data, only each tensor's range.
"""

import _thread
import argparse
import contextlib
import runpy
import signal
import sys
import threading
from pathlib import Path

import clearwing
from clearwing import _instruments, _library, _system

_POLL_SECONDS = 0.05


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this subcommand's arguments."""
    parser.usage = "%(prog)s [-h] SCRIPT -o FILE [ARGUMENT ...]"
    parser.add_argument("script", type=Path, help="a Python program that uses the device")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
    parser.set_defaults(script_arguments=[])


def _interrupt_when_recorded(script_ended: threading.Event) -> None:
    with contextlib.suppress(Exception):  # the main thread meets the same error, and reports it
        while not _instruments.finished_recording():
            if script_ended.wait(_POLL_SECONDS):
                return
    _thread.interrupt_main(_system.SPARE_SIGNAL)


def _run_until_recorded(script: Path, script_arguments: list[str]) -> None:
    clearwing.alias()
    sys.argv = [str(script), *script_arguments]
    sys.path.insert(0, str(script.absolute().parent))
    script_ended = threading.Event()
    watcher = threading.Thread(target=_interrupt_when_recorded, args=(script_ended,), daemon=True)
    signal.signal(_system.SPARE_SIGNAL, signal.default_int_handler)
    _library.checked.cw_private_record_start()
    watcher.start()
    try:
        try:
            runpy.run_path(str(script), run_name="__main__")
        finally:
            script_ended.set()
            watcher.join()
    except (KeyboardInterrupt, SystemExit) as stop:
        has_ended_well = isinstance(stop, SystemExit) and not stop.code
        if not (has_ended_well or _instruments.finished_recording()):
            raise
    _library.checked.cw_private_record_end()


def main(arguments: argparse.Namespace) -> int:
    """Run the script, and write its step."""
    if not arguments.output.absolute().parent.is_dir():
        raise OSError(f"the folder of {arguments.output} does not exist; create it")
    if arguments.output.exists() and arguments.output.samefile(arguments.script):
        raise ValueError("the output would replace the script; name another file after -o")
    _run_until_recorded(arguments.script, arguments.script_arguments)
    recording = _instruments.finished_recording()
    if not recording:
        raise RuntimeError(
            f"{arguments.script} ended before a steady step; it must use the device, and update "
            "any variables there for at least four steps with one batch shape"
        )
    arguments.output.write_bytes(recording)
    print(f"\nRecorded one step in {arguments.output} ({len(recording):,} bytes)", file=sys.stderr)
    return 0
