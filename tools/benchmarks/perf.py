"""spdk_nvme_perf as the load generator."""
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import processes
from .failure import Failure
from .load import BraidBench, Generator, IoFailure, Outcome, Workload
from .local import Cluster, Word
from .part import Settings


@dataclass(frozen=True)
class Namespace:
    """On loopback."""
    port: int
    subsystem: str
    number: int


class SpdkPerf:
    name = "spdk_nvme_perf"

    def __init__(self, tree: Path) -> None:
        self.environment = environment_for(tree)
        self.program = tree / "build/bin" / self.name

    def run(self, cluster: Cluster, volumes: Sequence[str], workload: Workload, seconds: int,
            cpus: Sequence[int] = (), ramp_seconds: int = 0) -> Outcome:
        return self.run_on(namespaces_of(cluster, volumes), workload, seconds, cpus, ramp_seconds)

    def run_on(self, namespaces: Sequence[Namespace], workload: Workload, seconds: int,
               cpus: Sequence[int] = (), ramp_seconds: int = 0) -> Outcome:
        """It uses one CPU: the last of `cpus`, or of all."""
        cpu = (cpus or processes.usable_cpus())[-1]
        command: list[Word] = [
            self.program, "-w", workload.pattern, "-o", workload.block_bytes, "-q", workload.depth,
            "-t", seconds, "-a", ramp_seconds, "-c", hex(1 << cpu), "--no-huge", "-s", 512]
        for namespace in namespaces:
            command += ["-r", f"trtype:TCP adrfam:IPv4 traddr:127.0.0.1 trsvcid:{namespace.port} "
                        f"subnqn:{namespace.subsystem} ns:{namespace.number}"]
        with processes.started(command, [cpu], environment=self.environment) as child:
            status = child.wait(ramp_seconds + seconds + 30)
            return parse_perf(status, child.output() + child.errors(), workload, seconds)


def environment_for(tree: Path) -> dict[str, str]:
    """In case it was built as shared libraries."""
    folders = ("build/lib", "dpdk/build/lib", "isa-l/.libs", "isa-l-crypto/.libs")
    return {"LD_LIBRARY_PATH": ":".join(str(tree / folder) for folder in folders)}


def namespaces_of(cluster: Cluster, volumes: Sequence[str]) -> list[Namespace]:
    """Each at its owner, as this generator does not follow ANA."""
    status = cluster.ask("status")
    by_name = {volume["name"]: volume for volume in status["volumes"]}
    return [Namespace(cluster.port + int(by_name[name]["owner"].removeprefix("node")) - 1,
                      status["subsystem"], by_name[name]["nsid"]) for name in volumes]


def parse_perf(status: int, text: str, workload: Workload, seconds: int) -> Outcome:
    # Its totals count failed I/Os as done.
    if failed := re.search(r"(Read|Write) completed with error \(.*?\)", text):
        raise IoFailure(f"spdk_nvme_perf: {failed[0]}")
    if status != 0:
        complaint = re.search(r"^.*(error|fail).*$", text, re.IGNORECASE | re.MULTILINE)
        said = complaint[0] if complaint else " ".join(text.split())[-200:]
        raise Failure(f"spdk_nvme_perf ended with status {status}: {said.strip()}")
    total = re.search(r"^Total\s*:" + r"\s+([\d.]+)" * 5, text, re.MULTILINE)
    if total is None or float(total[1]) == 0:
        raise Failure("spdk_nvme_perf did no I/O; see the target's log")
    return Outcome(round(float(total[1]) * seconds), seconds, workload.block_bytes,
                   mean_us=float(total[3]), max_us=float(total[5]))


def choose_generator(settings: Settings) -> Generator:
    if settings.spdk is None:
        return BraidBench()
    return SpdkPerf(settings.spdk)
