"""Prints docs/c-api.md from the public headers and their comments. `make docs` runs it."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).parents[1] / "include"

INTRODUCTION = """\
# The C API

`make docs` generates this page from the headers in [`include/`](../include).
[`examples/line_fit.c`](../examples/line_fit.c) is a whole program.

## Installing and linking

The library needs a C compiler and CMake to build, an [OpenCL driver](devices.md) to run, and no
Python. Without `--prefix`, it goes to `/usr/local`; run `ldconfig` afterwards.

```sh
cmake -B build && cmake --build build --target clearwing
cmake --install build --prefix ~/.local
```

That installs `libclearwing.so.0`, the headers, a CMake package and a pkg-config file. It also puts
`clearwing-probe` in the library's folder, where it has to stay. The prefix as a whole can be moved.

```cmake
find_package(clearwing 0.1 REQUIRED)    # with -DCMAKE_PREFIX_PATH=$HOME/.local
target_link_libraries(my_program PRIVATE clearwing::clearwing)
```

```sh
export PKG_CONFIG_PATH=~/.local/lib/pkgconfig LD_LIBRARY_PATH=~/.local/lib    # lib64 on Fedora
cc examples/line_fit.c $(pkg-config --cflags --libs clearwing) -lm -o line_fit && ./line_fit
```

A program that is built against one release [runs with every later one](development.md#promises).
Symbols that these headers do not declare are private."""

# A comment that starts a line, or else declarations up to the next such comment or empty line.
PIECE = re.compile(r"^/\*(?P<comment>.*?)\*/$|^(?P<code>\S.*?)(?=\n\n|\n/\*|\n?\Z)", re.M | re.S)
SCAFFOLDING = re.compile(
    r"^#ifdef __cplusplus\n.*?#endif\n"
    r"|^/\* NOLINTBEGIN.*?NOLINTEND[^\n]*\n"
    r"|^#(if|elif|endif|include <|define CLEARWING_|define CW_API)[^\n]*\n"
    r"|CW_API ",
    re.M | re.S,
)
HEADING = re.compile(r"---- (.*?)\.? ----(.*)", re.S)
NAME = re.compile(r"(`[^`]*`)|(\b(?:cw|cl|clearwing)_\w+(?:\.def|\(\w*\))?|<\S+\.h>)", re.I)
OP_ROW = re.compile(r"^CW_OP\((\w+), (\d), (\w+), \d+, (.*)\)$", re.M)


def lines_of(comment: str) -> str:
    """Return a comment's text without the stars that start its lines."""
    return re.sub(r"^ \*( |$)", "", comment, flags=re.M).strip()


def prose(text: str) -> Iterator[str]:
    """Yield a comment's paragraphs, with the API's names as code."""
    for paragraph in filter(str.strip, text.split("\n\n")):
        marked = NAME.sub(lambda name: name[1] or f"`{name[2]}`", " ".join(paragraph.split()))
        yield textwrap.fill(marked, 100, break_on_hyphens=False)


def header_blocks(name: str) -> Iterator[str]:
    """Yield a header as Markdown: each comment, and then the declarations that it is about."""
    yield f"## `{name}`"
    text = (INCLUDE / name).read_text()
    # A declaration's later lines are aligned with its first, which is about to lose CW_API.
    text = re.sub(r"^ {7}(?= {3})", "", text, flags=re.M)
    for piece in PIECE.finditer(SCAFFOLDING.sub("", text)):
        if piece["code"]:
            yield f"```c\n{piece['code']}\n```"
        elif heading := HEADING.fullmatch(lines_of(piece["comment"])):
            yield f"### {heading[1]}"
            yield from prose(heading[2])
        else:
            yield from prose(lines_of(piece["comment"]))


def op_blocks() -> Iterator[str]:
    """Yield the dtype rules, and the elementwise ops, grouped by what they take."""
    text = (INCLUDE / "clearwing_ops.def").read_text()
    yield "## Elementwise ops"
    yield "An op's rule names the dtype that its operands are cast to, and then its result's."
    rules = re.findall(r"^ \*   ([A-Z]+) +(.*)$", text, re.M)
    yield "\n".join(["| Rule | Dtypes |", "|---|---|", *(f"| {a} | {b} |" for a, b in rules)])
    groups: dict[tuple[str, str, str], list[str]] = {}
    for name, arity, rule, expressions in OP_ROW.findall(text):
        columns = re.sub(r'"[^"]*"', "", expressions).split(",")
        kinds = zip(("floats", "integers", "complex"), columns, strict=True)
        computed = ", ".join(kind for kind, column in kinds if column.strip() != "NULL")
        groups.setdefault((arity, rule, computed), []).append(f"`CW_{name}`")
    rows = (f"| {' | '.join(key)} | {', '.join(names)} |" for key, names in sorted(groups.items()))
    yield "\n".join(["| Operands | Rule | Takes, once cast | Ops |", "|---|---|---|---|", *rows])


def main() -> None:
    """Print the page."""
    headers = sorted(header.name for header in INCLUDE.glob("*.h"))
    blocks = [block for header in headers for block in header_blocks(header)]
    print(INTRODUCTION, *blocks, *op_blocks(), sep="\n\n")


if __name__ == "__main__":
    main()
