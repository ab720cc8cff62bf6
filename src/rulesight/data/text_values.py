"""Reads the attributes that a source keeps as text, once it is known which scenes are for tests."""

from collections import Counter, defaultdict

from rulesight.data.cells import read_values
from rulesight.data.records import Hints, SceneRecords
from rulesight.data.scenes_file import read_split
from rulesight.scenes.labels import TEST


def read_text_values(scenes: SceneRecords, hints: Hints) -> None:
    """Turns the objects' ``text_keys`` into numbers, truths or names, in place."""
    if not scenes.text_keys:
        return
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for scene, record in enumerate(scenes.records):
        for number, one in enumerate(record["objects"]):
            for key in one.keys() & scenes.text_keys:
                if isinstance(one[key], str):
                    places[key].append((scene, number))
    is_test = [read_split(record) == TEST for record in scenes.records]
    for key in sorted(places):
        _read_key(scenes, key, places[key], is_test, hints)


def _read_key(
    scenes: SceneRecords, key: str, places: list[tuple[int, int]], is_test: list[bool], hints: Hints
) -> None:
    objects = [scenes.records[scene]["objects"][number] for scene, number in places]
    texts = [one[key].strip() for one in objects]
    deciding = Counter(text for text, at in zip(texts, places, strict=True) if not is_test[at[0]])

    def place(cell: int) -> str:
        return f"{scenes.where(*places[cell])}, column '{key}'"

    values = read_values(texts, deciding, hints.kind_of(key), place)
    for one, value in zip(objects, values, strict=True):
        one[key] = value
