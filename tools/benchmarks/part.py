"""What a part of the benchmark is, and what it is told."""
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .results import Table

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
VOLUME_MIB = 768  # far more than a processor's caches


@dataclass(frozen=True)
class Settings:
    braid: Path
    spdk: Path | None
    seconds: int
    tries: int
    port: int  # the first of those that a part may use
    tmpfs: Path
    disk: Path
    volume_bytes: int = VOLUME_MIB * MIB  # in the part peer
    rows: tuple[str, ...] = ()  # those of the running part that were asked for


@dataclass(frozen=True)
class Part:
    name: str
    summary: str
    run: Callable[[Settings], list[Table]]
    rows: tuple[str, ...] = ()  # what PART:ROW,ROW may choose from
    seconds: int = 3  # unless --seconds is given
    tries: int = 3  # unless --tries is given
    by_default: bool = True  # whether it runs when no part is named
