"""Maps the classes of a YOLO checkpoint or data set to attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rulesight.errors import RulesightError, suggest
from rulesight.perception.examples import AttributeValues

_EXAMPLE = "'red_cube: {color: red, shape: cube}'"
# Ultralytics reads these class names as truth values, and stores them so in its checkpoints.
_RENAMED = {
    **dict.fromkeys(("on", "yes", "true"), "True"),
    **dict.fromkeys(("off", "no", "false"), "False"),
}


@dataclass(frozen=True)
class ClassTable:
    """The attribute values that each class stands for."""

    vocabulary: AttributeValues
    labels: dict[str, list[int]]
    """For each class name, the index of its value of each attribute."""
    source: Path

    def labels_of(self, names: Sequence[str]) -> np.ndarray:
        """(classes, attributes) in the order of ``names``; -1 in the rows of unlisted classes."""
        rows = {}
        for name, row in self.labels.items():
            known = name if name in names else _RENAMED.get(name.lower())
            if known not in names:
                raise RulesightError(
                    f"{self.source}: there is no class '{name}'. {suggest(name, names)}"
                )
            rows[known] = row
        return np.array([rows.get(name, [-1] * len(self.vocabulary)) for name in names])


def read_classes(classes: object, source: Path) -> ClassTable:
    """Reads the ``classes`` key of a YAML file: names with their attributes, or only names."""
    if isinstance(classes, list):
        classes = {str(name): {"kind": name} for name in classes}
    if not isinstance(classes, dict) or not classes:
        raise RulesightError(f"{source}: 'classes' must hold lines such as {_EXAMPLE}.")
    first = next(iter(classes.values()))
    for name, values in classes.items():
        if not isinstance(values, dict) or not values:
            raise RulesightError(f"{source}: class '{name}' needs attributes, as in {_EXAMPLE}.")
        if values.keys() != first.keys():
            raise RulesightError(
                f"{source}: class '{name}' must have the same attributes as the first class: "
                f"{', '.join(map(str, first))}."
            )
        if not all(isinstance(value, str) for value in values.values()):
            raise RulesightError(f"{source}: the values of class '{name}' must be names.")
    columns = {key: tuple(dict.fromkeys(row[key] for row in classes.values())) for key in first}
    labels = {
        str(name): [columns[key].index(row[key]) for key in first] for name, row in classes.items()
    }
    return ClassTable({str(key): values for key, values in columns.items()}, labels, source)
