"""Which layer of braid a sample of perf belongs to."""
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .places import Place, telling_place

KERNEL, COPIES, TRANSPORTS, ACTORS = "kernel", "payload copies", "transports", "actors"
RAID, SCHEDULING, DRIVER = "raid", "reactor: scheduling", "reactor: loop and io_uring"
SEAM, OTHER, POLLING = "seam and schema", "other", "polling"
LAYERS = (KERNEL, COPIES, TRANSPORTS, ACTORS, RAID, SCHEDULING, DRIVER, SEAM, OTHER)

# The first start of a path that fits counts.
FILES = (
    (SEAM, ("reactor/seam.", "reactor/tap.", "reactor/message.", "reactor/real/operations.",
            "reactor/real/job.", "actors/send.", "proto/schema.", "proto/field.", "proto/codec.",
            "proto/unpack.", "proto/frame.", "proto/messages", "tools/braidd/flight.")),
    (COPIES, ("reactor/real/ram.",)),
    (DRIVER, ("reactor/real/",)),
    (SCHEDULING, ("reactor/",)),
    (TRANSPORTS, ("transports/", "proto/")),
    (ACTORS, ("actors/", "cluster/")),
    (RAID, ("raid/",)),
)
SEAM_FUNCTIONS = ("actor_send", "instant_take", "is_in_memory")
TAP_OR_MESSAGE_COPY = re.compile(r"\b(tap|observe)\b|= \*(message|oldest)\b")
COPY = re.compile(r"\bmem(cpy|move|set)\(")


@dataclass(frozen=True)
class Frame:
    binary: str  # its file's name
    places: Sequence[Place] = ()  # in braidd: the line, and those that it was inlined into


def layer_of_place(place: Place) -> str:
    layer = next((layer for layer, starts in FILES if place.file.startswith(starts)), OTHER)
    if place.function in SEAM_FUNCTIONS or (layer == SCHEDULING
                                            and TAP_OR_MESSAGE_COPY.search(place.text)):
        return SEAM
    if place.file == "reactor/lazy.c" and COPY.search(place.text):
        return COPIES
    return layer


def layer_of(stack: Sequence[Frame]) -> str:
    """`stack` begins with the code that was running."""
    places = [place for frame in stack for place in frame.places]
    if any(place.function.startswith("poll_") and place.file.startswith("reactor/real/")
           for place in places):
        return POLLING
    if stack[0].binary.startswith("[kernel"):
        return KERNEL
    if stack[0].binary.startswith("libisal"):
        return RAID
    place = telling_place(places)
    if place is None:
        return OTHER
    layer = layer_of_place(place)
    in_library = not stack[0].places
    if in_library and layer in (TRANSPORTS, ACTORS, RAID) and COPY.search(place.text):
        return COPIES
    return layer
