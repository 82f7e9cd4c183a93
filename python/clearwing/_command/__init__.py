"""The `clearwing` command.

Each module here whose name has no leading underscore is a subcommand. Its docstring is the help,
`configure(parser)` adds its arguments, and `main(arguments)` returns the exit status. All are
imported for every command, so each imports anything slow (NumPy, rich) inside its `main`.
One that sets a default for `script_arguments` gets there the arguments that it does not know.
"""

import argparse
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence

import clearwing

_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clearwing", description="Run programs on OpenCL devices."
    )
    parser.add_argument("--version", action="version", version=f"clearwing {clearwing.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for entry in pkgutil.iter_modules(__path__):
        if entry.name.startswith("_"):
            continue
        module = importlib.import_module(f"{__name__}.{entry.name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(
            entry.name, help=summary, description=module.__doc__, allow_abbrev=False
        )
        command.set_defaults(main=module.main, parser=command)
        module.configure(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may be in any alphabet
    arguments, rest = _parser().parse_known_args(argv)
    if "script_arguments" in arguments:
        arguments.script_arguments = rest[1:] if rest[:1] == ["--"] else rest
    elif rest:
        arguments.parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        return int(arguments.main(arguments))
    except (RuntimeError, ValueError, MemoryError, OSError) as error:
        print(f"clearwing: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
