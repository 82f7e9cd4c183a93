"""Checks source packages and wheels against the files that git tracks, as they are built."""

import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

LIBRARY_FOLDER = "clearwing/lib"
PROBE = f"{LIBRARY_FOLDER}/clearwing-probe"
PARTS = [
    f"{LIBRARY_FOLDER}/libclearwing_{part}"
    for part in ("array", "cuda", "fft", "tensorflow", "torch")
]
LINUX_BINARIES = {PROBE, f"{LIBRARY_FOLDER}/libclearwing.so.0", *(f"{p}.so" for p in PARTS)}
WINDOWS_BINARIES = {f"{PROBE}.exe", f"{LIBRARY_FOLDER}/libclearwing.dll"}
WINDOWS_BINARIES |= {f"{part}.dll" for part in PARTS}
# Those that come with Windows 10 and with Python, and our own.
ALLOWED_DLL = re.compile(
    r"(api-ms-win-crt-[\w-]+|kernel32|advapi32|bcrypt|ntdll|python3|libclearwing)\.dll", re.I
)


def output(*command: str) -> str:
    """Return what a command prints."""
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def differences(archive: str, found: set[str], expected: set[str]) -> Iterator[str]:
    """Yield a line for each file that is only in one of the sets."""
    yield from (f"The {archive} lacks {name}" for name in sorted(expected - found))
    yield from (f"The {archive} should not have {name}" for name in sorted(found - expected))


def source_faults(path: Path, tracked: set[str]) -> Iterator[str]:
    """Yield what is wrong with the source package, which holds just what git does."""
    with tarfile.open(path) as archive:
        found = {member.name.partition("/")[2] for member in archive if member.isfile()}
    yield from differences("source package", found, tracked | {"PKG-INFO"})


def linking_faults(binary: Path) -> Iterator[str]:
    """Yield the ways in which a library or program may not load on a user's machine."""
    if binary.suffix in (".dll", ".exe"):
        headers = output("x86_64-w64-mingw32-objdump", "-p", str(binary))
        for imported in re.findall(r"DLL Name: (\S+)", headers):
            if not ALLOWED_DLL.fullmatch(imported):
                yield f"{binary.name} imports {imported}, which Windows may lack"
    elif (searched := output("patchelf", "--print-rpath", str(binary)).strip()) != "$ORIGIN":
        yield f"{binary.name} looks for libraries in {searched!r}, not just beside itself"


def wheel_faults(path: Path, tracked: set[str]) -> Iterator[str]:
    """Yield what is wrong with the wheel, which holds python/, what is built, and the notices."""
    name, version, *tags = path.stem.split("-")
    if tags[:2] != ["cp310", "abi3"] or not tags[2].startswith(("manylinux", "win_amd64")):
        yield f"The wheel's tags are {tags}"
    binaries = WINDOWS_BINARIES if tags[2] == "win_amd64" else LINUX_BINARIES
    metadata = ("METADATA", "RECORD", "WHEEL", "entry_points.txt")
    licences = ("licenses/LICENSE", "licenses/VkFFT-LICENSE.txt")
    expected = {file.removeprefix("python/") for file in tracked if file.startswith("python/")}
    expected |= {f"{name}-{version}.dist-info/{file}" for file in (*metadata, *licences)}
    expected |= {*binaries, f"{LIBRARY_FOLDER}/binding.py", f"{LIBRARY_FOLDER}/VkFFT-LICENSE.txt"}
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        found = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
        yield from differences("wheel", set(found), expected)
        if PROBE in found and not (found[PROBE].external_attr >> 16) & 0o100:
            yield f"{PROBE} is not executable"
        for binary in sorted(binaries.intersection(found)):
            yield from linking_faults(Path(archive.extract(binary, folder)))


def main() -> None:
    """Exit with the faults, if there are any."""
    tracked = set(output("git", "ls-files").splitlines())
    for path in map(Path, sys.argv[1:]):
        if faults := list(
            (wheel_faults if path.suffix == ".whl" else source_faults)(path, tracked)
        ):
            sys.exit("\n".join(faults))
        print(f"{path.name} is complete.")


if __name__ == "__main__":
    main()
