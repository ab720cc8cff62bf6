"""Examples' names for a page, which may be passed on: without the folders that hold the data."""

import itertools
import os
from collections.abc import Collection, Iterable
from pathlib import PurePath


def short_names(names: Iterable[str]) -> dict[str, str]:
    """For each name, what is left without the folder that all the paths among them share."""
    short = {name: name for name in names}
    paths = {name: PurePath(name).parts for name in short if _leads_outside(name)}
    levels = zip(*(parts[:-1] for parts in paths.values()), strict=False)
    shared = len([*itertools.takewhile(lambda folders: len(set(folders)) == 1, levels)])
    return short | {name: "/".join(parts[shared:]) for name, parts in paths.items()}


def name_among(recorded: str, shown: Collection[str]) -> str | None:
    """The longest ending of a recorded path that is shown. The data may have moved since."""
    parts = PurePath(recorded).parts
    endings = (recorded, *("/".join(parts[start:]) for start in range(len(parts))))
    return next((ending for ending in endings if ending in shown), None)


def _leads_outside(name: str) -> bool:
    return PurePath(name).is_absolute() or name.startswith(os.pardir + os.sep)
