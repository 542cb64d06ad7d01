"""How a benchmark says what it is doing, and why it gave up."""
import sys


class Failure(Exception):
    """Ends the run. Its text is one line: the cause, then the fix."""


def note(text: str) -> None:
    print(f"benchmark: {text}", file=sys.stderr, flush=True)
