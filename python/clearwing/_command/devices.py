"""List the OpenCL devices, best first, and say why any is skipped."""

import argparse
import json


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this subcommand's arguments."""
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def main(arguments: argparse.Namespace) -> int:
    """Print the devices. It is a failure if none can be used."""
    from clearwing._command._survey import Survey

    survey = Survey()
    if arguments.json:
        print(json.dumps(survey.as_json(), indent=2))
    else:
        survey.show()
    if survey.error:
        raise RuntimeError(survey.error)
    return 0
