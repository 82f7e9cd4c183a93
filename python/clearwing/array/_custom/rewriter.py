"""The calls of libclearwing_cuda, and the compiler options that it stands in for."""

import ctypes
import enum
import functools
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from clearwing import _library
from clearwing._library import binding


class Doubles(enum.IntEnum):
    """cuda_double."""

    NATIVE = binding.CUDA_DOUBLE_NATIVE
    REFUSED = binding.CUDA_DOUBLE_REFUSED
    AS_FLOAT = binding.CUDA_DOUBLE_AS_FLOAT


class RefusedError(Exception):
    """The code is wrong, or uses what is not translated."""


class NoSuchEntryError(LookupError):
    """The code has no kernel or variable of that name."""


@functools.cache
def _rewriter() -> _library.Library:
    return _library.Library(_library.part("cuda"))


@dataclass(frozen=True)
class Options:
    """What NVRTC's options mean here."""

    directives: str = ""
    folders: tuple[str, ...] = ()
    contracts: bool = True


_VALUED = {
    "-D": "define",
    "--define-macro": "define",
    "-U": "undef",
    "--undefine-macro": "undef",
    "-I": "folder",
    "--include-path": "folder",
    "-include": "include",
    "--pre-include": "include",
    "-fmad": "fmad",
    "--fmad": "fmad",
}


def parse_options(options: Iterable[str]) -> Options:
    """Keep the options that change what code means; the rest only tune NVIDIA's compiler."""
    directives, folders, contracts = "", [], True
    # One string may hold several options.
    pending = [options] if isinstance(options, str) else options
    words = (word for text in pending for word in re.split(r"\s+(?=-[-A-Za-z])", text.strip()))
    for word in words:
        flag = next((flag for flag in _VALUED if word.startswith(flag)), None)
        if flag is None:
            continue
        kind, value = _VALUED[flag], word[len(flag) :].lstrip("= \t") or next(words, "")
        if not value or re.search(r"[\r\n]|\\$|/\*", value):
            raise ValueError(f"the option {flag} needs a value on one line, and has {value!r}")
        if kind == "define":
            name, equals, meaning = value.partition("=")
            directives += f"#define {name.strip()} {meaning if equals else 1}\n"
        elif kind == "folder":
            folders.append(value.strip("\"'"))
        elif kind == "fmad":
            contracts = value.lower() != "false"
        else:
            directives += f"#undef {value}\n" if kind == "undef" else f'#include "{value}"\n'
    return Options(directives, tuple(folders), contracts)


def fragment(label: str, code: str, end: str = "") -> str:
    """Return the user's code, marked so that messages count its lines under `label`.

    `end` follows it, safe from a last comment, and counts as part of its last line.
    """
    label = re.sub(r'["\\\r\n]', "_", label)
    last_line = code.rstrip().count("\n") + 1
    return f'\n#line 1 "{label}"\n{code}\n\n#line {last_line}\n{end}\n'


def translate(
    code: str, entry: str, options: Options, doubles: Doubles, attribute: str = ""
) -> tuple[str, dict[str, Any]]:
    """Return OpenCL C for one kernel or variable, and the report that src/cuda/cuda.h describes."""
    if "\0" in code + entry + options.directives:
        raise RefusedError("error: the code has a NUL character")
    folders = (ctypes.c_char_p * (len(options.folders) + 1))(*map(os.fsencode, options.folders))
    text = fragment("options", options.directives) + code
    request = binding.cuda_request(
        text.encode(), entry.encode(), attribute.encode(), folders, doubles
    )
    result = binding.cuda_result()
    status = _rewriter().cuda_translate(request, result)
    source, report = (
        (part or b"").decode(errors="replace") for part in (result.source, result.report)
    )
    _rewriter().cuda_result_release(result)
    if status:
        raise (RefusedError(report), NoSuchEntryError(entry), MemoryError())[status - 1]
    prefix = "" if options.contracts else "#pragma OPENCL FP_CONTRACT OFF\n"
    return prefix + source, json.loads(report)
