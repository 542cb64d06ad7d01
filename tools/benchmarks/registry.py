"""Every part, in the order in which they run."""
from .part import Part

PARTS: list[Part] = [
]
