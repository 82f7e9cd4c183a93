"""Runs PyTorch's lists of ops, modules and optimisers on the device, and prints a line of JSON for
each entry. A forked worker does the work, so that a crash or a hang costs only its own entry.

    python suites.py ops:float32 modules:float32 --samples 4 --only '^linalg'
"""

import argparse
import itertools
import json
import os
import re
import signal
import time
import traceback
import warnings

import suite_checks as checks
import torch
from torch.testing._internal import common_methods_invocations as invocations

import clearwing.torch


def _ops(infos, dtype):
    return {each.full_name: each for each in infos if dtype in each.supported_dtypes("cpu")}


def entries(suite, dtype):
    """Return a suite's check, and its entries by name."""
    if suite == "ops":
        return checks.check_op, _ops(invocations.op_db, dtype)
    if suite == "errors":
        infos = {each.full_name: each for each in invocations.op_db if each.error_inputs_func}
        return checks.check_errors, infos
    if suite == "foreach":
        lists = [each for name, each in vars(invocations).items() if re.match("foreach.*db", name)]
        return checks.check_op, _ops(itertools.chain(*lists), dtype)
    if suite == "modules":
        from torch.testing._internal.common_modules import module_db

        return checks.check_module, {each.name: each for each in module_db}
    from torch.testing._internal.common_optimizers import optim_db

    return checks.check_optimizer, {each.name: each for each in optim_db}


def _calls():
    return {name: each.calls for name, each in clearwing.torch.fallbacks().items()}


def _result(check, info, dtype, most):
    before, start, result = _calls(), time.monotonic(), {}
    torch.manual_seed(0)
    try:
        result["samples"] = check(info, dtype, most)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        notes = " ".join(getattr(error, "__notes__", ()))
        where = f"{os.path.basename(place.filename)}:{place.lineno}"
        result["failure"] = f"{type(error).__name__} at {where}: {str(error)[:400]} [{notes[:400]}]"
    fallbacks = [name for name, calls in _calls().items() if calls != before.get(name)]
    return {**result, "fallbacks": fallbacks, "seconds": round(time.monotonic() - start, 1)}


def _work(jobs, most, seconds, pipe):
    for _, _, check, info, dtype in jobs:
        signal.alarm(seconds)
        print(json.dumps(_result(check, info, dtype, most)), file=pipe, flush=True)


def run(jobs, most, seconds=600):
    """Yield each job's result, with a new worker after each one that dies."""
    while jobs:
        reading, writing = os.pipe()
        if not (worker := os.fork()):
            try:
                _work(jobs, most, seconds, os.fdopen(writing, "w"))
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as lines:
            for line in lines:
                yield jobs.pop(0), json.loads(line)
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        if jobs:
            yield jobs.pop(0), {"failure": f"crashed with status {status}", "fallbacks": []}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", help="each is a list and a dtype")
    parser.add_argument("--samples", type=int, default=1, help="the most for one entry")
    parser.add_argument("--only", default="", help="a pattern for 'list:dtype name'")
    parser.add_argument("--every", type=int, default=1, help="take one entry in so many")
    parser.add_argument("--seconds", type=int, default=600, help="the most for one entry")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    jobs = []
    for suite in options.suites:
        kind, _, name = suite.partition(":")
        dtype = getattr(torch, name or "float32")
        check, infos = entries(kind, dtype)
        chosen = [name for name in infos if re.search(options.only, f"{suite} {name}")]
        jobs += [(suite, name, check, infos[name], dtype) for name in chosen[:: options.every]]
    for (suite, name, *_), result in run(jobs, options.samples, options.seconds):
        print(json.dumps({"suite": suite, "name": name, **result}), flush=True)


if __name__ == "__main__":
    main()
