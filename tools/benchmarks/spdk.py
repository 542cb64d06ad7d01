"""SPDK's NVMe/TCP target on one core, serving one volume from memory."""
import json
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import processes
from .failure import Failure
from .part import MIB
from .perf import Namespace
from .spdk_tree import TARGET_MIB, SpdkTree

SUBSYSTEM = "nqn.2016-06.io.spdk:benchmark"
BLOCK_BYTES = 4096
Options = dict[str, int | bool]


@dataclass(frozen=True)
class Tuning:
    """What differs from SPDK's defaults."""
    transport: Options = field(default_factory=dict)
    sockets: Options = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(f"{key}={json.dumps(value)}"
                         for key, value in (self.transport | self.sockets).items())


class Spdk:
    def __init__(self, child: processes.Child, rpc_path: Path, port: int) -> None:
        self.child = child
        self.rpc_path = rpc_path
        self.namespace = Namespace(port, SUBSYSTEM, 1)

    def call(self, method: str, **parameters: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method}
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(60)
            link.connect(str(self.rpc_path))
            link.sendall(json.dumps(request | ({"params": parameters} if parameters else {}))
                         .encode())
            with link.makefile("rb") as lines:
                line = lines.readline(MIB)
        if not line:
            raise Failure(f"SPDK did not answer {method}; try SPDK 25.05")
        reply = json.loads(line)
        if "error" in reply:
            logged = self.child.errors().strip().rpartition("\n")[2]
            raise Failure(f"SPDK refused {method}: {reply['error']['message']} ({logged})")
        return reply["result"]

    def is_listening(self) -> bool:
        if not self.child.is_running():
            raise self.child.failure()
        with socket.socket(socket.AF_UNIX) as link:
            return link.connect_ex(str(self.rpc_path)) == 0

    def start(self, tuning: Tuning) -> None:
        self.call("sock_set_default_impl", impl_name="posix")
        self.call("sock_impl_set_options", impl_name="posix", **tuning.sockets)
        self.call("framework_start_init")
        self.call("nvmf_create_transport", trtype="TCP", **tuning.transport)

    def add_drive(self, name: str, size_bytes: int) -> str:
        self.call("bdev_malloc_create", name=name, block_size=BLOCK_BYTES,
                  num_blocks=size_bytes // BLOCK_BYTES)
        return name

    def add_raid5(self, name: str, size_bytes: int) -> str:
        members = [self.add_drive(f"member{index}", size_bytes // 3) for index in range(4)]
        self.call("bdev_raid_create", name=name, raid_level="raid5f", strip_size_kb=128,
                  base_bdevs=members)
        return name

    def add_slow_drive(self, name: str) -> str:
        """Every I/O takes a tenth of a second."""
        self.call("bdev_delay_create", name=name, base_bdev_name=self.add_drive("fast", MIB),
                  **{f"{kind}_{way}_latency": 100_000
                     for kind in ("avg", "p99") for way in ("read", "write")})
        return name

    def serve(self, device: str) -> None:
        self.call("nvmf_create_subsystem", nqn=SUBSYSTEM, allow_any_host=True)
        self.call("nvmf_subsystem_add_ns", nqn=SUBSYSTEM, namespace={"bdev_name": device})
        self.call("nvmf_subsystem_add_listener", nqn=SUBSYSTEM, listen_address={
            "trtype": "TCP", "adrfam": "IPv4", "traddr": "127.0.0.1",
            "trsvcid": str(self.namespace.port)})

    def written_bytes(self, device: str) -> int:
        return int(self.call("bdev_get_iostat", name=device)["bdevs"][0]["bytes_written"])

    def busy_seconds(self) -> float:
        """Sends are in it, as they share a turn of its reactor with the drive's completions."""
        reactors = self.call("framework_get_reactors")
        return float(reactors["reactors"][0]["busy"] / reactors["tick_rate"])

    def freeze(self) -> None:
        self.child.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.child.process.send_signal(signal.SIGCONT)


@contextmanager
def spdk_target(tree: SpdkTree, port: int, cpu: int, tuning: Tuning) -> Iterator[Spdk]:
    with tempfile.TemporaryDirectory(prefix="braid-benchmark.") as directory:
        rpc_path = Path(directory) / "spdk.sock"
        flags: processes.Command = [
            "--cpumask", hex(1 << cpu), "--disable-cpumask-locks", "--no-pci", "--limit-coredump",
            "--num-trace-entries", 0, "--rpc-socket", rpc_path, "--wait-for-rpc"]
        with tree.started("nvmf_tgt", flags, cpu, TARGET_MIB) as child:
            target = Spdk(child, rpc_path, port)
            try:
                processes.wait_until(target.is_listening, 60, "SPDK's target did not start")
                target.start(tuning)
                yield target
            finally:
                target.thaw()
