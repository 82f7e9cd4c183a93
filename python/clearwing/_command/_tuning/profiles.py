"""Shipped profiles as the library holds them, and the files that change them."""

import os
from pathlib import Path

from clearwing import _library
from clearwing._library import checked

Settings = dict[str, tuple[int, ...]]

_FILE_VERSION = 1


def suited() -> str:
    """Return the name of the shipped profile for the first device in use."""
    return os.fsdecode(checked.cw_private_profile_suited(_library.devices()[0]))


def tuned_path() -> Path:
    """Return where the library looks for that device's tuned profile."""
    return Path(os.fsdecode(checked.cw_private_profile_path(_library.devices()[0])))


def shipped(name: str) -> Settings:
    """Return a shipped profile's lines."""
    text = os.fsdecode(checked.cw_private_profile_text(os.fsencode(name)))
    lines = (line.partition("#")[0] for line in text.splitlines())
    pairs = (line.split("=") for line in lines if line.strip())
    return {key.strip(): tuple(map(int, numbers.split())) for key, numbers in pairs}


def as_lines(settings: Settings) -> list[str]:
    """Return settings as a profile spells them."""
    return [f"{key} = {' '.join(map(str, numbers))}" for key, numbers in settings.items()]


def save(path: Path, base: str, changes: Settings) -> None:
    """Write a profile. A program that starts meanwhile sees the old one or the new, whole."""
    lines = ["# Written by `clearwing tune`.", f"version = {_FILE_VERSION}", f"base = {base}"]
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text("\n".join([*lines, *as_lines(changes), ""]), encoding="utf-8", newline="\n")
    partial.replace(path)
