"""Part `placement`: one layout and one owner, with the members in different places."""
from . import processes
from .cluster import RAMP_SECONDS, load_cpus, node_cpus, require
from .failure import note
from .load import Workload, bench_command, parse_bench
from .local import Cluster, Word, local_cluster
from .part import MIB, Part, Settings
from .results import Goal, Row, Table

COMPUTE_NODES, STORAGE_NODES, DRIVES = 5, 4, 4
CONFINED, SPREAD = "confined", "spread over tier 0"

# By contender: the volume's name, and its flags.
PLACES: dict[str, tuple[Word, ...]] = {
    CONFINED: ("confined", "--confine-to", "node1"),
    SPREAD: ("spread", "--tier", "0"),
    "tier 1 only": ("storage", "--tier", "1"),
    "all tiers": ("all", "--tier", "0,1",
                  "--drives", "node2:drive4,node6:drive4,node3:drive4,node7:drive4"),
    "half on its owner": ("half", "--failure-domain", "drive",
                          "--drives", "node1:drive1,node2:drive2,node1:drive3,node2:drive3"),
}
WORKLOADS = {
    "read": ("1M read", Workload("read", MIB, 4)),
    "write": ("1M write", Workload("write", MIB, 4)),
    "mix": ("1M random, half reads", Workload("randrw", MIB, 4)),
}


def lay_out(settings: Settings, cluster: Cluster) -> None:
    for node in cluster.nodes[COMPUTE_NODES:]:
        for drive in range(1, DRIVES + 1):
            cluster.run("drive", "set", f"node{node}:drive{drive}", "tier=1")
    for words in PLACES.values():
        cluster.run("volume", "create", *words, "--owner", "node1",
                    "--size", settings.volume_bytes // 2)
        cluster.fill(str(words[0]))
    cluster.await_volumes()
    cluster.pin(node_cpus())


def mib_per_second(settings: Settings, cluster: Cluster, volume: str, workload: Workload) -> float:
    command = bench_command(cluster, [volume], workload, settings.seconds, RAMP_SECONDS)
    report = processes.run(command, settings.seconds + 90, load_cpus())
    return parse_bench(report, workload).mib_per_second


def measure(settings: Settings, cluster: Cluster, name: str) -> Row:
    title, workload = WORKLOADS[name]
    note(f"placement: {title}")
    row = Row(title, "MiB/s", compare=(CONFINED, SPREAD),
              goal=Goal("at least", 1.5) if name == "read" else None)
    for _ in range(settings.tries):
        for contender, words in PLACES.items():
            row.add(contender, mib_per_second(settings, cluster, str(words[0]), workload))
        require(cluster, lambda volume: volume["state"] == "online" and volume["owner"] == "node1"
                and not volume["unmet_objective"], "whole and in its place")
    return row


def run(settings: Settings) -> list[Table]:
    with local_cluster(settings, "--ram", "--empty", "--nodes", COMPUTE_NODES + STORAGE_NODES,
                       "--drives", DRIVES, "--drive-size", "512M") as cluster:
        lay_out(settings, cluster)
        rows = [measure(settings, cluster, name) for name in settings.rows]
    return [Table("Where a volume's members are", rows, notes=[
        f"{COMPUTE_NODES} nodes of tier 0 and {STORAGE_NODES} of tier 1, with drives in memory, "
        "share one CPU; the load has another. So a figure is bounded by the CPU time of all nodes "
        "together, and the tiers differ in name only.",
        "Each volume is RAID 5 3+1, filled, and owned by node1. They take turns at depth 4.",
        "The spread volume has no member on its owner, as placement rule 1 asks. The last has two "
        "of its four there, so its writes are journalled."])]


PART = Part("placement", "a confined volume against those spread over tiers", run,
            rows=tuple(WORKLOADS), seconds=2)
