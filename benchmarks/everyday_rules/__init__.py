"""Rules that a person can say in a sentence, chosen without regard to what rulesight can express.

Each is named by its sentence. One that takes things besides the scene is about objects or pairs.
"""

from . import closure, combined, counts, geometry, helpers, order, position, targets

from . import further, groups  # isort: skip
from .listing import RULES

__all__ = [
    "RULES",
    "closure",
    "combined",
    "counts",
    "further",
    "geometry",
    "groups",
    "helpers",
    "order",
    "position",
    "targets",
]
