"""Why one scene gets its label."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from rulesight.errors import RulesightError, abridge, suggest
from rulesight.logic.syntax import quote
from rulesight.reasoning.proofs import Proof, prove
from rulesight.report.english.grammar import several
from rulesight.report.figure_files import file_content
from rulesight.report.group_trees import Tree, group_trees
from rulesight.report.markup import render
from rulesight.report.pictures import data_url
from rulesight.report.portraits import Pictured
from rulesight.report.proof_picture import MarkedScene, explanation_figure, proof_rows
from rulesight.report.scene_words import object_in_words
from rulesight.report.writing import write
from rulesight.runs.predictions import Judged, LabelPredictions
from rulesight.scenes.describing import describe_scene
from rulesight.scenes.scenes import Scenes


@dataclass(repr=False)
class Explanation:
    """``proofs`` has one tree for each target, that of the predicted class first.

    ``scene`` is as in a scenes file, and the proofs' ``obj0`` is the first of its objects.
    For a target about objects, there is one tree, and ``about`` has the objects in question.
    With several labels, ``label`` lists those that hold, and ``probability`` has each one's.
    """

    input: str
    label: bool | str | list[str]
    probability: float | dict[str, float]
    proofs: list[Proof]
    scene: dict[str, Any]
    image: Path | np.ndarray | None = field(default=None, compare=False)
    no_rule_applies: bool = False
    about: tuple[int, ...] = ()
    also_true: list[str] = field(default_factory=list)
    portraits: Sequence[Pictured] = field(default=(), compare=False)
    group_trees: list[Tree] = field(default_factory=list)

    @property
    def tree(self) -> Proof:
        return self.proofs[0]

    @property
    def marked(self) -> dict[int, bool]:
        if isinstance(self.label, list) and self.tree.holds:
            return {k: v for one in self.proofs if one.holds for k, v in marks(one).items()}
        return marks(self.tree) or {k: v for one in self.proofs for k, v in marks(one).items()}

    @property
    def groups(self) -> list[list[int]]:
        """The members of each group that the program speaks of."""
        return [sorted({one for pair in tree for one in pair}) for tree in self.group_trees]

    @property
    def headline(self) -> str:
        if isinstance(self.probability, dict):
            holding = self.label if isinstance(self.label, list) else []
            return ", ".join(
                f"{'' if name in holding else 'not '}{quote(name)} ({chance:.3f})"
                for name, chance in sorted(self.probability.items(), key=lambda one: -one[1])
            )
        label = quote(self.label) if isinstance(self.label, str) else str(self.label).lower()
        about = f" of {_objects_in_words(self.about)}" if self.about else ""
        of_true = " of true" if self.label is False else ""
        said = f"{label}{about} (probability {self.probability:.3f}{of_true})"
        return f"no rule applies, so {said}" if self.no_rule_applies else said

    @property
    def lines(self) -> list[tuple[int, Proof]]:
        """Each node of the proofs, with its depth."""
        return [line for proof in self.proofs for line in proof.walk()]

    @property
    def legend(self) -> dict[int, str]:
        """The objects that the proofs mention."""
        used = {one for _, node in self.lines for one in node.objects}
        return {i: object_in_words(self.scene["objects"][i]) for i in sorted(used)}

    @property
    def concepts(self) -> list[Pictured]:
        """The pictures of those that the proofs mention."""
        text = " ".join(node.literal for _, node in self.lines)
        return [
            one
            for one in self.portraits
            if re.search(rf"(?<!\w){re.escape(quote(one.name))}\(", text)
        ]

    @property
    def _shown(self) -> MarkedScene:
        return MarkedScene(self.image, self.scene["objects"], self.marked, self.group_trees)

    def __str__(self) -> str:
        text = [f"{self.input}: {self.headline}", ""]
        for depth, node in self.lines:
            note = f"   % {node.note}" if node.note else ""
            status = "     " if node.holds else "fails"
            text.append(f"{status} {node.truth:.3f}  {'  ' * depth}{node.literal}{note}")
        if self.legend:
            text += ["", *(f"obj{i}: {words}" for i, words in self.legend.items())]
        if self.group_trees:
            text += ["", *(f"group: {_objects_in_words(members)}" for members in self.groups)]
        if failing := [
            one.literal for one in nearest(self.tree).failures() if one is not self.tree
        ]:
            text += ["", f"The nearest binding fails at: {', '.join(failing)}"]
        if self.also_true:
            text += ["", f"Also true of: {abridge(self.also_true, 20)}. Pick with --objects."]
        return "\n".join(text)

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        return {
            "input": self.input,
            "label": self.label,
            "probability": rounded(self.probability),
            "truth": round(self.tree.truth, 6),
            "no_rule_applies": self.no_rule_applies,
            **({"about": [*self.about], "also_true": self.also_true} if self.about else {}),
            "proof": self.tree.to_dict(),
            "other_classes": [proof.to_dict() for proof in self.proofs[1:]],
            "failing": [one.literal for one in nearest(self.tree).failures()],
            "marked": [*self.marked],
            **({"groups": self.groups} if self.group_trees else {}),
            "objects": self.scene["objects"],
        }

    def save(self, path: str | Path | None = None) -> Path:
        """Writes the marked image beside its proof: a PNG, SVG or PDF, as the name says.

        With no name, a PNG goes into the cache folder.
        """
        format_ = "png" if path is None else Path(path).suffix.lower().removeprefix(".")
        if format_ not in ("png", "svg", "pdf"):
            raise RulesightError(f"The picture's name must end in .png, .svg or .pdf: {path}.")
        rows = proof_rows(self.lines, self.legend)
        sheets = {one.name: sheet for one in self.concepts if (sheet := one.sheet)}
        content = file_content(
            explanation_figure(self._shown, self.headline, rows, sheets), format_
        )
        if path is None:
            name = f"{hashlib.sha256(content).hexdigest()[:12]}.png"
            path = platformdirs.user_cache_path("rulesight") / "explanations" / name
        return write(Path(path), content)

    def _repr_html_(self) -> str:
        figure = explanation_figure(self._shown, headline="", rows=(), sheets={})
        picture = data_url(file_content(figure, "png")) if figure.axes else None
        return render("explanation.html", explanation=self, picture=picture)


def rounded(chances: float | dict[str, float]) -> float | dict[str, float]:
    if isinstance(chances, dict):
        return {name: round(chance, 6) for name, chance in chances.items()}
    return round(chances, 6)


def nearest(proof: Proof) -> Proof:
    """Of the several clauses of a false atom, the one that comes nearest."""
    return proof.children[0] if proof.alternatives else proof


def marks(proof: Proof) -> dict[int, bool]:
    """The objects of a proof, each with whether it is clear of every literal that fails."""
    proof = nearest(proof)
    blamed = {one for failure in proof.failures() for one in failure.objects}
    return {one: one not in blamed for _, node in proof.walk() for one in node.objects}


def in_order(proofs: list[Proof]) -> list[Proof]:
    return sorted(proofs, key=lambda proof: -proof.truth)


def pick_scene(scenes: Scenes, index: int | str | None) -> Scenes:
    """By its number, or by its image's name."""
    if isinstance(index, str):
        found = [i for i, name in enumerate(scenes.names) if f"/{name}".endswith(f"/{index}")]
        if len(found) != 1:
            hint = f"It could be {abridge(found)}." if found else suggest(index, scenes.names)
            raise RulesightError(f"'{index}' is not the name of one scene. {hint}")
        return scenes[found]
    if (index is None and len(scenes) > 1) or not 0 <= (index or 0) < len(scenes):
        raise RulesightError(
            f"The input has {several(len(scenes), 'scene')}. Give one image, or "
            f"choose one with --index (in Python, index=), from 0 to {len(scenes) - 1}."
        )
    return scenes[[index or 0]]


def explain(
    judged: Judged, objects: Sequence[int] | None, portraits: Sequence[Pictured]
) -> Explanation:
    """For the predictions of one scene. Of its objects or pairs, by default the truest."""
    scenes, arity, predictions = judged.scenes, judged.reasoner.arity, judged.parts[0]
    subjects = [tuple(one) for one in predictions.subjects.objects.T.tolist()]
    if objects is not None and not arity:
        raise RulesightError("The target is about whole scenes, so there are no objects to pick.")
    if not subjects or (objects is not None and tuple(objects) not in subjects):
        wanted = "one object" if arity == 1 else "two different objects"
        raise RulesightError(
            f"The target is about {wanted}, numbered from 0, and the scene has {scenes.counts[0]}."
        )
    truths = predictions.truths[:, 0]
    row = int(truths.argmax()) if objects is None else subjects.index(tuple(objects))
    ((_, proofs),) = prove(judged.reasoner, scenes, np.array([row]))
    shared: dict[str, Any] = {
        "input": scenes.names[0],
        "proofs": in_order(proofs),
        "scene": describe_scene(scenes, 0),
        "image": scenes.images[0],
        "portraits": portraits,
        "group_trees": group_trees(judged.reasoner, scenes),
    }
    if isinstance(judged, LabelPredictions):
        chances = dict(zip(judged.by_label, judged.probabilities[0].tolist(), strict=True))
        holding = judged.classes[judged.holds[0]].tolist()
        return Explanation(label=holding, probability=chances, **shared)
    others = [subjects[i] for i in np.flatnonzero(truths > 0.5) if i != row]
    return Explanation(
        label=judged.labels[row].item(),
        probability=float(judged.probabilities[row]),
        no_rule_applies=bool(judged.without_rule[row]),
        about=subjects[row],
        also_true=[*map(_objects_in_words, others)],
        **shared,
    )


def _objects_in_words(objects: Sequence[int]) -> str:
    listed = ", ".join(f"obj{one}" for one in objects)
    return f"({listed})" if len(objects) > 1 else listed
