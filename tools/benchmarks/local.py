"""A cluster on this machine, which lasts as long as a `with` block."""
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import processes
from .failure import Failure, note
from .part import MIB, Settings

Word = str | int | Path


class Cluster:
    """Nodes are numbered from 1."""

    def __init__(self, settings: Settings, directory: Path) -> None:
        self.braid = settings.braid
        self.port = settings.port
        self.directory = directory

    @property
    def nodes(self) -> list[int]:
        return list(range(1, len(list(self.directory.glob("node*"))) + 1))

    def path(self, node: int, name: str) -> Path:
        return self.directory / f"node{node}" / name

    def command(self, *words: Word, node: int | None = None) -> list[Word]:
        """The command line that puts `words` to that node, or to any."""
        if node is None:
            return [self.braid, "-C", self.directory, *words]
        return [self.braid, "--socket", self.path(node, "admin.sock"), *words]

    def run(self, *words: Word, node: int | None = None, timeout_seconds: float = 120) -> str:
        return processes.run(self.command(*words, node=node), timeout_seconds)

    def ask(self, *words: Word, node: int | None = None, timeout_seconds: float = 120) -> Any:
        return json.loads(self.run(*words, "--json", node=node, timeout_seconds=timeout_seconds))

    def up(self, *flags: Word) -> None:
        """Starts the nodes that are not running."""
        processes.run([self.braid, "up", self.directory, "--detach", "--port", self.port, *flags])
        for node in self.nodes:
            if not processes.uses_io_uring(self.pid(node)):
                raise Failure(f"node{node} runs without io_uring, so its figures would mislead; "
                              "see sysctl kernel.io_uring_disabled, or the container's seccomp "
                              "profile")

    def down(self) -> None:
        processes.run([self.braid, "down", self.directory])

    def stop_nodes(self) -> None:
        """Unlike `down`, this keeps drives that are in memory."""
        running = [node for node in self.nodes if self._is_running(node)]
        for node in running:
            self.kill(node, signal.SIGTERM)
        processes.wait_until(lambda: not any(map(self._is_running, running)), 30,
                             "the nodes did not stop")

    def _is_running(self, node: int) -> bool:
        try:
            with self.path(node, "braidd.pid").open() as pid_file:
                fcntl.flock(pid_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def configure(self, keys: dict[str, str | list[str]], nodes: Iterable[int] = ()) -> None:
        """Replaces those keys, on all nodes or those given, and restarts the cluster."""
        self.stop_nodes()
        for node in list(nodes) or self.nodes:
            config = self.path(node, "braid.conf")
            lines = [line for line in config.read_text().splitlines()
                     if line.partition("=")[0].strip() not in keys]
            for key, values in keys.items():
                lines += [f"{key} = {value}"
                          for value in ([values] if isinstance(values, str) else values)]
            config.write_text("\n".join(lines) + "\n")
        self.up()

    def await_volumes(self) -> None:
        self.run("volume", "wait", "--all", "--home", "--timeout", "5m", timeout_seconds=310)

    def require_health(self) -> None:
        if self.ask("status")["health"] != "ok":
            raise Failure("the cluster is no longer healthy, so the figures would mislead; "
                          "use a quieter machine")

    def await_volumes_where(self, condition: Callable[[Any], object], complaint: str,
                            node: int | None = None) -> None:
        """Until the status, as that node or any tells it, shows that of every volume."""
        processes.wait_until(lambda: all(map(condition, self.ask("volume", "list", node=node))),
                             30, complaint, interval_seconds=0.05)

    def fill(self, volume: str) -> None:
        """With random bytes: space that was never written is read without touching a drive."""
        size_bytes = self.ask("volume", "show", volume)["size_bytes"]
        piece = os.urandom(4 * MIB)
        command = self.command("volume", "write", volume, "-")
        with processes.started(command, stdin=subprocess.PIPE) as writer:
            assert writer.process.stdin is not None
            try:
                with writer.process.stdin as pipe:
                    for offset in range(0, size_bytes, len(piece)):
                        pipe.write(piece[:size_bytes - offset])
            except BrokenPipeError:
                pass  # its status says why
            writer.finish(120)

    def allocated_bytes(self) -> int:
        """What the drives' sparse files really hold."""
        total = 0
        for node in self.nodes:
            config = self.path(node, "braid.conf").read_text()
            for image in re.findall(r"^drive = \w+:(?:ram:)?(.*)", config, re.MULTILINE):
                total += 512 * self.path(node, image).stat().st_blocks
        return total

    def pid(self, node: int) -> int:
        return int(self.path(node, "braidd.pid").read_text())

    def kill(self, node: int, number: int = signal.SIGKILL) -> None:
        os.kill(self.pid(node), number)

    def restart(self, node: int) -> None:
        """One that was killed."""
        processes.wait_until(lambda: not self._is_running(node), 30, f"node{node} did not end")
        self.up()

    def pin(self, cpus: Iterable[int], nodes: Iterable[int] = ()) -> None:
        chosen = list(cpus)
        for node in list(nodes) or self.nodes:
            processes.pin(self.pid(node), chosen)

    def cpu_seconds(self, nodes: Iterable[int] = ()) -> float:
        return sum(processes.cpu_seconds(self.pid(node)) for node in list(nodes) or self.nodes)

    def meter_work(self, nodes: Iterable[int] = ()) -> Callable[[], float]:
        """Call the result once, for the seconds of CPU time since now, less polling in vain."""
        chosen = list(nodes) or self.nodes
        # Asking how long they polled takes CPU time too, so it is outside the measurement.
        polled_before = sum(map(self._polled_seconds, chosen))
        cpu_before = self.cpu_seconds(chosen)

        def stop() -> float:
            used = self.cpu_seconds(chosen) - cpu_before
            return used - (sum(map(self._polled_seconds, chosen)) - polled_before)
        return stop

    def _polled_seconds(self, node: int) -> float:
        def reports() -> int:
            return self.path(node, "braidd.log").read_bytes().count(b"last control messages are")

        log = self.path(node, "flight.log")
        reports_before = reports()
        self.kill(node, signal.SIGUSR1)
        processes.wait_until(lambda: reports() > reports_before, 5,
                             f"node{node} did not write {log}")
        found = re.findall(r"^core \d+: polled for ([\d.]+) s", log.read_text(errors="replace"),
                           re.MULTILINE)
        return sum(map(float, found))


@contextmanager
def local_cluster(settings: Settings, *flags: Word, parent: Path | None = None,
                  ) -> Iterator[Cluster]:
    """`flags` are those of `braid up`. It is on tmpfs, unless `parent` says otherwise."""
    directory = Path(tempfile.mkdtemp(prefix="braid-benchmark.", dir=parent or settings.tmpfs))
    cluster = Cluster(settings, directory)
    keep_logs = False
    try:
        cluster.up(*flags)
        yield cluster
    except Exception:
        keep_logs = True
        raise
    finally:
        with processes.uninterrupted():
            _remove(cluster, keep_logs and bool(cluster.nodes))


def _remove(cluster: Cluster, keep_logs: bool) -> None:
    try:
        if cluster.nodes:
            cluster.down()
    finally:
        if keep_logs:
            for image in cluster.directory.glob("node*/drive*.img"):
                image.unlink()
            note(f"the nodes' logs are in {cluster.directory}")
        else:
            shutil.rmtree(cluster.directory)
