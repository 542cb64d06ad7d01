"""SPDK's NVMe/TCP target on one core, serving one volume from memory."""
import json
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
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


@dataclass(frozen=True)
class Ticks:
    """How its reactor has spent its time."""
    busy_seconds: float
    idle_seconds: float
    idle_polls: int

    def since(self, earlier: "Ticks") -> "Ticks":
        return Ticks(self.busy_seconds - earlier.busy_seconds,
                     self.idle_seconds - earlier.idle_seconds, self.idle_polls - earlier.idle_polls)

    def work_seconds(self, empty_poll_seconds: float) -> float:
        """A poll sends what the last one queued, yet counts as idle unless it also receives.

        So idle time is work too, as far as empty polls do not explain it.
        """
        return self.busy_seconds + max(0, self.idle_seconds - self.idle_polls * empty_poll_seconds)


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

    def _ticks(self) -> Ticks:
        reactors = self.call("framework_get_reactors")
        [reactor], rate = reactors["reactors"], reactors["tick_rate"]
        pollers = [poller for thread in self.call("thread_get_pollers")["threads"]
                   for poller in thread["active_pollers"] if poller["name"].startswith("nvmf_")]
        if len(pollers) != 1:
            raise Failure("this SPDK polls its sockets in an unknown way; try SPDK 25.05")
        return Ticks(reactor["busy"] / rate, reactor["idle"] / rate,
                     pollers[0]["run_count"] - pollers[0]["busy_count"])

    def _empty_poll_seconds(self) -> float:
        before = self._ticks()
        time.sleep(0.05)
        spent = self._ticks().since(before)
        return spent.idle_seconds / max(spent.idle_polls, 1)

    @contextmanager
    def metered(self) -> Iterator[Callable[[], tuple[float, float]]]:
        """Gives a function for the seconds since now: of work, and those that it calls busy."""
        # Without any connection its polls would be shorter, so a silent one stays open.
        with socket.create_connection(("127.0.0.1", self.namespace.port), timeout=5):
            time.sleep(0.03)  # it accepts every 10 ms
            poll_seconds = self._empty_poll_seconds()
            before = self._ticks()

            def stop() -> tuple[float, float]:
                spent = self._ticks().since(before)
                # The longer of the two errs in SPDK's favour.
                longer_seconds = max(poll_seconds, self._empty_poll_seconds())
                return spent.work_seconds(longer_seconds), spent.busy_seconds
            yield stop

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
