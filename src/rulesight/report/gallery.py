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
from rulesight.report.charts import Use
from rulesight.report.explanation import in_order, marks, nearest
from rulesight.report.findings import class_names, object_in_words, relations_in_words
from rulesight.report.names import short_names
from rulesight.report.pictures import data_url, look_of, pixels_of
from rulesight.runs.model import Predictions
from rulesight.scenes.describing import describe_scene

MOST_THUMBNAILS, THUMBNAIL_SIDE = 600, 400
MOST_LINES = 200
GRID = 1000  # boxes and truths are whole thousandths


class Gallery:
    """Each text is stored once, and referred to by its place in ``texts``."""

    def __init__(self, predictions: Predictions) -> None:
        self.predictions = predictions
        self.names = short_names(predictions.scenes.names)
        self.uses: dict[str, list[Use]] = defaultdict(list)
        self._texts: dict[str, int] = {"": 0}
        self._kinds: dict[tuple[Any, ...], int] = {}

    def data(self) -> dict[str, Any]:
        predictions, scenes = self.predictions, self.predictions.scenes
        given, predicted = predictions.expected, predictions.indexes
        probabilities = predictions.probabilities.astype(float).round(3)
        examples: list[Any] = [None] * len(scenes)
        with progress("Proving", len(scenes)) as advance:
            for i, proofs in prove(predictions.reasoner, scenes):
                verdict = int(given[i]), int(predicted[i]), probabilities[i]
                name, split = self.names[scenes.names[i]], self._text(scenes.splits[i] or "")
                examples[i] = [name, split, *verdict]
                examples[i] += [*self._scene(i), *self._proofs(i, in_order(proofs))]
                advance(1)
        return {
            "classes": class_names(predictions),
            "binary": predictions.binary,
            "without_rule": np.flatnonzero(predictions.without_rule).tolist(),
            "examples": examples,
            "texts": [*self._texts],
            "kinds": [*self._kinds],
            "polygons": {name: corners.round(3).tolist() for name, corners in POLYGONS.items()},
            "thumbnails": self._thumbnails((given >= 0) & (given != predicted)),
        }

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _scene(self, index: int) -> tuple[list[list[int]], list[str]]:
        """Each object as its kind and box, and the relationships."""
        scene, objects = describe_scene(self.predictions.scenes, index), []
        for one in scene["objects"]:
            kind = self._kinds.setdefault((object_in_words(one), *look_of(one)), len(self._kinds))
            objects.append([kind, *(round(GRID * side) for side in one.get("box", ()))])
        return objects, relations_in_words(scene)

    def _proofs(self, index: int, proofs: list[Proof]) -> tuple[list[int], list[int], list[int]]:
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
                self.uses[node.predicate].append((index, node.objects))
        marked = marks(proofs[0])
        return (
            lines,
            [one for one in marked if marked[one]],
            [one for one in marked if not marked[one]],
        )

    def _thumbnails(self, wrong: np.ndarray) -> dict[int, str]:
        """Errors come first. The page draws the other scenes from their objects."""
        images = self.predictions.scenes.images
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
