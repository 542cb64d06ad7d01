"""Finds the lines of braid's source behind addresses in a program."""
import linecache
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import processes
from .failure import Failure

IN_PROJECT = re.compile(r".*/((?:reactor|proto|raid|cluster|transports|actors|tools)/.*)")
CONTAINERS = ("reactor/list.", "reactor/base.", "reactor/slab.h")


@dataclass(frozen=True)
class Place:
    file: str  # from the project's root
    line: int
    function: str
    text: str  # of the line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def telling_place(places: Iterable[Place]) -> Place | None:
    """The first that is not in a container, whose work is its user's."""
    return next((place for place in places if not place.file.startswith(CONTAINERS)), None)


def locate(program: Path, addresses: Iterable[int]) -> dict[int, list[Place]]:
    """For each address its own place, and then those that it was inlined into."""
    if shutil.which("addr2line") is None:
        raise Failure("addr2line is missing; install binutils")
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.write("".join(f"{address:#x}\n" for address in {0, *addresses}))
        listing.flush()
        found = parse_places(processes.run(["addr2line", "-afie", program, f"@{listing.name}"]))
    places = [place for nest in found.values() for place in nest]
    if len(found) > 1 and not any(place.text for place in places):
        raise Failure(f"{program} has no line numbers, or its sources are gone; leave out --braid")
    return found


def parse_places(text: str) -> dict[int, list[Place]]:
    found: dict[int, list[Place]] = {}
    for block in re.split(r"^0x", text, flags=re.MULTILINE)[1:]:
        address, *lines = block.splitlines()
        places = found[int(address, 16)] = []
        for function, where in zip(lines[::2], lines[1::2]):
            path, _, number = re.sub(r" \(discriminator \d+\)$", "", where).rpartition(":")
            path = os.path.normpath(path)
            if inside := IN_PROJECT.fullmatch(path):
                line = int(number) if number.isdigit() else 0
                places.append(Place(inside[1], line, function, linecache.getline(path, line)))
    return found
