"""Runs programs for a bounded time, pins them, and reads what they use from /proc."""
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from .failure import Failure

Command = Sequence[str | int | Path]
GRACE_SECONDS = 5


class Child:
    """A program that `started` has started."""

    def __init__(self, name: str, process: "subprocess.Popen[bytes]", out: IO[bytes],
                 errors: IO[bytes]) -> None:
        self.name = name
        self.process = process
        self.pid = process.pid
        self._out = out
        self._errors = errors

    def is_running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        return _text_of(self._out)

    def errors(self) -> str:
        return _text_of(self._errors)

    def wait(self, timeout_seconds: float) -> int:
        try:
            return self.process.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            raise Failure(f"{self.name} did not end within {timeout_seconds:g} s") from None

    def finish(self, timeout_seconds: float) -> str:
        """Its output, once it has ended well."""
        if self.wait(timeout_seconds) != 0:
            raise self.failure()
        return self.output()

    def failure(self) -> Failure:
        said = self.errors().strip().splitlines()[-1:] or [" ".join(self.output().split())[-300:]]
        return Failure(f"{self.name} ended with status {self.process.returncode}: {said[0]}")

    def stop(self) -> None:
        with uninterrupted():
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_SECONDS)
            self.process.kill()
            self.process.wait()


def _text_of(file: IO[bytes]) -> str:
    # pread leaves the offset alone, which the child shares.
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


@contextmanager
def started(command: Command, cpus: Iterable[int] = (), stdin: int = subprocess.DEVNULL,
            environment: dict[str, str] | None = None, spins: bool = False) -> Iterator[Child]:
    """Runs a program, on `cpus` if there are any, until the block ends at the latest."""
    words = [str(word) for word in command]
    name = Path(words[0]).name
    if cpu_list := ",".join(map(str, cpus)):
        words = ["taskset", "--cpu-list", cpu_list, *words]
    if spins:  # it must not outlive even our SIGKILL
        words = ["setpriv", "--pdeathsig", "KILL", *words]
    with ExitStack() as stack:
        out, errors = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        with uninterrupted():
            try:
                # In a group of its own it misses Ctrl-C, so things end in the order that we choose.
                process = subprocess.Popen(words, stdin=stdin, stdout=out, stderr=errors,
                                           env={**os.environ, **(environment or {})},
                                           process_group=0)
            except OSError as error:
                raise Failure(f"cannot run {words[0]}: {error.strerror}") from None
            child = Child(name, process, out, errors)
            stack.callback(child.stop)
        yield child


def run(command: Command, timeout_seconds: float = 120, cpus: Iterable[int] = ()) -> str:
    with started(command, cpus) as child:
        return child.finish(timeout_seconds)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Puts off Ctrl-C and SIGTERM until the block has ended."""
    caught: list[int] = []
    handlers = {number: signal.signal(number, lambda which, _: caught.append(which))
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def wait_until(condition: Callable[[], object], timeout_seconds: float, complaint: str,
               interval_seconds: float = 0.01) -> None:
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"{complaint} within {timeout_seconds:g} s")
        time.sleep(interval_seconds)


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def _threads(pid: int) -> list[Path]:
    return list(Path(f"/proc/{pid}/task").iterdir())


def pin(pid: int, cpus: Iterable[int]) -> None:
    """Every thread, and so those that they start later."""
    chosen = set(cpus)
    for thread in _threads(pid):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), chosen)


def cpu_seconds(pid: int) -> float:
    """Of all its threads, ended ones too, in user space and in the kernel."""
    process_clock = (~pid << 3) | 2  # as clock_getcpuclockid(3) makes it
    return time.clock_gettime(process_clock)


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def uses_io_uring(pid: int) -> bool:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if "io_uring" in os.readlink(descriptor):
                return True
    return False


def file_system(directory: Path) -> str:
    return run(["df", "--output=fstype", "--", directory]).split()[-1]
