"""The data behind the page's gallery, compact enough for tens of thousands of scenes."""

import io
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from typing import Any

import numpy as np
from PIL import Image

from rulesight.kandinsky.drawing import POLYGONS
from rulesight.progress import progress
from rulesight.reasoning.proofs import Proof, prove
from rulesight.report.charts import Occurrence
from rulesight.report.explanation import in_order, marks, nearest
from rulesight.report.group_trees import Tree, drawn_predicates, group_trees
from rulesight.report.names import short_names
from rulesight.report.pictures import GROUP_SHADES, data_url, drawn_boxes, look_of, pixels_of
from rulesight.report.scene_words import object_in_words, relations_in_words
from rulesight.runs.predictions import Judged, Predictions
from rulesight.scenes.describing import describe_scene
from rulesight.scenes.subjects import example_name

MOST_THUMBNAILS, THUMBNAIL_SIDE = 600, 400
MOST_LINES = 200
MOST_LISTED = 20_000  # where a scene has many entries: one for each object, pair or label
GRID = 1000  # boxes and truths are whole thousandths


class Gallery:
    """Each text is stored once, and referred to by its place in ``texts``; so is each scene.

    ``rows`` are the listed examples, and ``names`` has a short name for each scene's. An example
    with several labels is listed once for each, and ``uses`` has an entry for each.
    """

    def __init__(self, judged: Judged) -> None:
        self.judged, self.subjects = judged, judged.subjects
        self._wrong = judged.wrong
        self.rows = np.arange(len(self._wrong))
        if judged.reasoner.arity or len(judged.parts) > 1:
            all_false = np.all([part.indexes == 0 for part in judged.parts], axis=0)
            telling_first = np.lexsort([all_false, ~self._wrong])
            self.rows = np.sort(telling_first[: MOST_LISTED // len(judged.parts)])
        self.names = short_names(judged.scenes.names)
        self.uses: list[dict[str, list[Occurrence]]] = [defaultdict(list) for _ in judged.parts]
        self._has_groups = bool(drawn_predicates(judged.reasoner))
        self._texts: dict[str, int] = {"": 0}
        self._kinds: dict[tuple[Any, ...], int] = {}

    def data(self) -> dict[str, Any]:
        parts, scenes = self.judged.parts, self.judged.scenes
        listed, places = np.unique(self.subjects.scene[self.rows], return_inverse=True)
        abouts = self.subjects.objects[:, self.rows].T.tolist()
        verdicts = [self._verdicts(number) for number in range(len(parts))]
        proofs = [*map(self._prove, parts, self.uses)]
        examples = [
            [place, abouts[i], *verdicts[number][i], *proofs[number][i]]
            for i, place in enumerate(places.tolist())
            for number in range(len(parts))
        ]
        without_rule = np.column_stack([part.without_rule[self.rows] for part in parts])
        with_errors = np.isin(listed, self.subjects.scene[self._wrong])
        return {
            "classes": [title for part in parts for title in part.class_titles],
            "binary": parts[0].binary,
            "without_rule": np.flatnonzero(without_rule).tolist(),
            "examples": examples,
            "scenes": [self._scene(i) for i in listed.tolist()],
            "texts": [*self._texts],
            "kinds": [*self._kinds],
            "polygons": {name: corners.round(3).tolist() for name, corners in POLYGONS.items()},
            "group_shades": GROUP_SHADES,
            "thumbnails": _thumbnails(scenes.images[listed], with_errors),
        }

    def _verdicts(self, number: int) -> list[tuple[int, int, float]]:
        """The given and the predicted class, among those of all parts, and the probability."""
        part = self.judged.parts[number]
        first = number * len(part.class_titles)
        given = np.where(part.labelled, first + part.expected, -1)
        columns = (given, first + part.indexes, part.probabilities.astype(float).round(3))
        return [*zip(*(one[self.rows].tolist() for one in columns), strict=True)]

    def example_names(self) -> set[str]:
        scenes = self.judged.scenes.names[self.subjects.scene[self.rows]]
        abouts = self.subjects.objects[:, self.rows].T.tolist()
        return set(map(example_name, map(self.names.__getitem__, scenes), abouts))

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _prove(self, part: Predictions, uses: dict[str, list[Occurrence]]) -> list[Any]:
        """The packed proofs of each listed example."""
        reasoner, scenes = part.reasoner, part.scenes
        owners, packed = self.subjects.scene[self.rows], {}
        with progress("Proving", len(scenes)) as advance:
            for scene, proofs in prove(reasoner, scenes, self.rows):
                each = [[one] for one in proofs] if reasoner.arity else [in_order(proofs)]
                for i, own in enumerate(each, start=int(owners.searchsorted(scene))):
                    packed[i] = self._proofs(int(self.rows[i]), own, uses)
                advance(1)
        return [packed[i] for i in range(len(self.rows))]

    def _scene(self, index: int) -> tuple[str, int, list[list[int]], list[str], list[Tree]]:
        """Its name and split, each object as its kind and box, the relationships and the groups."""
        scenes = self.judged.scenes
        name, split = self.names[scenes.names[index]], self._text(scenes.splits[index] or "")
        scene, objects = describe_scene(scenes, index), []
        boxes = drawn_boxes(scene["objects"])
        for i, one in enumerate(scene["objects"]):
            kind = self._kinds.setdefault((object_in_words(one), *look_of(one)), len(self._kinds))
            objects.append([kind, *(round(GRID * side) for side in boxes.get(i, ()))])
        trees = group_trees(self.judged.reasoner, scenes[[index]]) if self._has_groups else []
        return name, split, objects, relations_in_words(scene), trees

    def _proofs(
        self, row: int, proofs: list[Proof], uses: dict[str, list[Occurrence]]
    ) -> tuple[list[int], list[int], list[int]]:
        """Four numbers for each line, then the marked objects that are clear and those blamed."""
        nodes = [pair for proof in proofs for pair in proof.walk()]
        lines = []
        for depth, node in nodes[:MOST_LINES]:
            # Rounding must not carry a truth that holds down to one half.
            truth = max(round(GRID * node.truth), (GRID // 2 + 1) * node.holds)
            lines += [depth, self._text(node.literal), truth, self._text(node.note)]
        if more := len(nodes[MOST_LINES:]):
            lines += [0, 0, GRID, self._text(f"and {more} more lines, which 'explain' prints")]
        for _, node in nearest(proofs[0]).walk():
            if node.predicate:
                uses[node.predicate].append((row, node.objects))
        marked = marks(proofs[0])
        return (
            lines,
            [one for one in marked if marked[one]],
            [one for one in marked if not marked[one]],
        )


def _thumbnails(images: np.ndarray, wrong: np.ndarray) -> dict[int, str]:
    """Errors come first. The page draws the other scenes from their objects."""
    ranked = np.argsort(~wrong, kind="stable").tolist()
    chosen = [i for i in ranked if images[i] is not None][:MOST_THUMBNAILS]
    with ThreadPoolExecutor(cpu_count()) as pool:
        made = zip(chosen, pool.map(_thumbnail, images[chosen]), strict=True)
        return {i: url for i, url in made if url}


def _thumbnail(image: Any) -> str | None:
    if (pixels := pixels_of(image, THUMBNAIL_SIDE)) is None:
        return None
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=70, optimize=True)
    return data_url(content.getvalue(), "jpeg")
