"""Builds programs of this source tree, where tools/build.sh puts them."""
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .failure import Failure

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = """source "$1/tools/packages.sh" && source "$1/tools/build.sh" &&
    { install_missing build && configure "$build$2" "${@:4}" && read -ra targets <<<"$3" &&
      ninja -C "$build$2" "${targets[@]}"; } >&2 && printf %s "$build$2"
"""


def build(targets: Sequence[str], suffix: str = "", options: Sequence[str] = ()) -> Path:
    """Gives the build directory. Meson `options` need one of their own, named by `suffix`."""
    words = [str(ROOT), suffix, " ".join(targets), *options]
    built = subprocess.run(["bash", "-c", SCRIPT, "benchmark", *words], stdout=subprocess.PIPE)
    if built.returncode != 0:
        raise Failure("the build failed; see above")
    return Path(os.fsdecode(built.stdout))
