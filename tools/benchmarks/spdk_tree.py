"""Runs the programs of a built SPDK tree, each on one CPU."""
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import processes
from .part import KIB, MIB

TARGET_MIB, GENERATOR_MIB = 2048, 512


class SpdkTree:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.uses_huge_pages = (2 * TARGET_MIB + GENERATOR_MIB) * MIB <= usable_huge_bytes(
            Path("/proc/meminfo").read_text(), Path("/proc/mounts").read_text())

    @contextmanager
    def started(self, program: str, flags: processes.Command, cpu: int, memory_mib: int,
                ) -> Iterator[processes.Child]:
        command: processes.Command = [self.path / "build/bin" / program, *flags, "-s", memory_mib,
                                      *([] if self.uses_huge_pages else ["--no-huge"])]
        libraries = [str(self.path / folder) for folder in ("build/lib", "dpdk/build/lib")]
        libraries += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
        # DPDK leaves a directory behind for each process.
        with tempfile.TemporaryDirectory(prefix="braid-benchmark.") as litter:
            environment = {"LD_LIBRARY_PATH": ":".join(libraries), "RUNTIME_DIRECTORY": litter}
            with processes.started(command, [cpu], environment=environment, spins=True) as child:
                yield child


def usable_huge_bytes(meminfo: str, mounts: str) -> int:
    folders = re.findall(r"^\S+ (\S+) hugetlbfs ", mounts, re.MULTILINE)
    if not any(os.access(folder, os.W_OK) for folder in folders):
        return 0
    counts = {key: int(count) for key, count in re.findall(r"(\w+): +(\d+)", meminfo)}
    return (counts["HugePages_Free"] - counts["HugePages_Rsvd"]) * counts["Hugepagesize"] * KIB
