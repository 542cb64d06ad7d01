"""spdk_nvme_perf as the load generator."""
import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import processes
from .failure import Failure
from .load import BraidBench, Generator, IoFailure, Outcome, Workload
from .local import Cluster, Word
from .part import KIB, Settings
from .spdk_tree import GENERATOR_MIB, SpdkTree


@dataclass(frozen=True)
class Namespace:
    """On loopback."""
    port: int
    subsystem: str
    number: int


class SpdkPerf:
    name = "spdk_nvme_perf"

    def __init__(self, tree: SpdkTree) -> None:
        self.tree = tree

    def run(self, cluster: Cluster, volumes: Sequence[str], workload: Workload, seconds: int,
            cpus: Sequence[int] = (), ramp_seconds: int = 0) -> Outcome:
        return self.run_on(namespaces_of(cluster, volumes), workload, seconds, cpus, ramp_seconds)

    def run_on(self, namespaces: Sequence[Namespace], workload: Workload, seconds: int,
               cpus: Sequence[int] = (), ramp_seconds: int = 0) -> Outcome:
        """It uses one CPU: the last of `cpus`, or of all."""
        return self._run(namespaces, workload, seconds, cpus, ["-a", ramp_seconds],
                         ramp_seconds + seconds)

    def fill(self, namespace: Namespace, size_bytes: int, cpus: Sequence[int]) -> None:
        stripes = Workload("write", 384 * KIB, 16)
        self._run([namespace], stripes, 60, cpus, ["-d", size_bytes // stripes.block_bytes], 60)

    def _run(self, namespaces: Sequence[Namespace], workload: Workload, seconds: int,
             cpus: Sequence[int], flags: list[Word], longest_seconds: int) -> Outcome:
        cpu = (cpus or processes.usable_cpus())[-1]
        flags = [*flags, "-w", workload.pattern, "-o", workload.block_bytes, "-q", workload.depth,
                 "-t", seconds, "-c", hex(1 << cpu), "-S", "posix", "--transport-stats"]
        for namespace in namespaces:
            flags += ["-r", f"trtype:TCP adrfam:IPv4 traddr:127.0.0.1 trsvcid:{namespace.port} "
                      f"subnqn:{namespace.subsystem} ns:{namespace.number}"]
        with self.tree.started(self.name, flags, cpu, GENERATOR_MIB) as child:
            status = child.wait(longest_seconds + 30)
            return parse_perf(status, child.output() + child.errors(), workload, seconds)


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
    empty_polls = re.findall(r"idle_polls:\s+(\d+)", text)
    return Outcome(round(float(total[1]) * seconds), seconds, workload.block_bytes,
                   mean_us=float(total[3]), max_us=float(total[5]),
                   empty_polls=sum(map(int, empty_polls)) if empty_polls else None)


def choose_generator(settings: Settings) -> Generator:
    if settings.spdk is None:
        return BraidBench()
    return SpdkPerf(SpdkTree(settings.spdk))
