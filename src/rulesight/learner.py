"""``RuleLearner``: the whole product behind an estimator in scikit-learn's style."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulesight.errors import RulesightError
from rulesight.learning.settings import Settings
from rulesight.learning.summary import Summary
from rulesight.logic.syntax import Clause, Threshold
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.model import Model, Predictions
from rulesight.runs.run_folder import Record, Run

if TYPE_CHECKING:
    from rulesight.report.explanation import Explanation

Place = str | Path


class Rules(tuple[Clause, ...]):
    """A program's clauses. It prints as Prolog, and ``in`` also finds a piece of that text."""

    thresholds: tuple[Threshold, ...] = ()

    def __str__(self) -> str:
        return "\n".join(map(str, (*self, *self.thresholds)))

    __repr__ = __str__

    def __contains__(self, item: object) -> bool:
        return item in str(self) if isinstance(item, str) else super().__contains__(item)


class RuleLearner:
    """Learns a logic program from images or scenes.

    ``predicates`` are marked with ``neural_predicate``. The other arguments are the settings of
    docs/settings.md, which override those in the YAML file ``config``.

    Data is a folder, a scenes file or its content, image paths, RGB arrays, or object vectors of
    (scenes, objects, width); or a list of these.
    """

    def __init__(
        self, predicates: Sequence[Any] = (), config: Place | None = None, **settings: Any
    ) -> None:
        self.predicates, self.config, self._options = predicates, config, settings
        self._model: Model | None = None
        self.settings  # noqa: B018 (reports a misspelt setting at once)

    @property
    def settings(self) -> Settings:
        options = {k: one for k, one in self._options.items() if not isinstance(one, RuleLearner)}
        return Settings.of(options, None if self.config is None else Path(self.config))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {"predicates": self.predicates, "config": self.config}
        return own | dict(self.settings) | self._options

    def set_params(self, **params: Any) -> RuleLearner:
        given = {"predicates": self.predicates, "config": self.config, **self._options, **params}
        checked = RuleLearner(**given)
        self.predicates, self.config, self._options = (
            checked.predicates,
            checked.config,
            checked._options,
        )
        return self

    def fit(self, data: Any, labels: Any = None) -> RuleLearner:
        """Learns from the training split. ``labels`` are for data that does not carry its own."""
        from rulesight.report.rival_figures import draw_rivals
        from rulesight.runs.fitting import fit

        earlier = self._options.get("pretrained")
        pretrained = earlier.model.run if isinstance(earlier, RuleLearner) else None
        self._model = fit(data, labels, self.settings, tuple(self.predicates), pretrained)
        if summary := self._model.run.record.summary:
            self._model.run.figures = draw_rivals(summary)
        return self

    @classmethod
    def load(cls, path: Place, predicates: Sequence[Any] = (), **settings: Any) -> RuleLearner:
        """A run folder, a rules file or a language folder. No stored code is run."""
        return cls._of(Run.open(Path(path)), predicates, settings)

    @classmethod
    def from_rules(cls, rules: str, predicates: Sequence[Any] = (), **settings: Any) -> RuleLearner:
        """A model that runs written rules."""
        return cls._of(Run(Record(), rules, "<rules>"), predicates, settings)

    @classmethod
    def _of(cls, run: Run, predicates: Sequence[Any], settings: dict[str, Any]) -> RuleLearner:
        defaults = Settings().model_dump(mode="json")
        saved = {k: one for k, one in run.record.settings.items() if one != defaults.get(k, one)}
        learner = cls(predicates, **{**saved, "device": "auto", **settings})
        detector = learner.settings.detector if "detector" in settings else None
        learner._model = Model(run, predicates, learner.settings.device, detector)
        return learner

    def save(self, path: Place) -> None:
        self.model.run.save(Path(path))

    @property
    def model(self) -> Model:
        if self._model is None:
            raise NotFittedError("This RuleLearner has no program yet. Call fit or load first.")
        return self._model

    @property
    def program(self) -> Rules:
        files = self.model.run.files
        rules = Rules(files.clauses)
        rules.thresholds = files.thresholds
        return rules

    @property
    def summary(self) -> Summary | None:
        """Accuracy, weights, rivals, suspect labels and more; None for written or edited rules."""
        return None if self.model.run.edited else self.model.run.record.summary

    @property
    def reasoner(self) -> Reasoner:
        """The program and its trained predicates, as a differentiable module."""
        return self.model.reasoner()

    @property
    def classes_(self) -> np.ndarray:
        record = self.model.run.record
        targets = [*(record.targets or self.model.targets(self.reasoner))]
        return np.array(record.labels or ([False, True] if len(targets) == 1 else targets))

    def predictions(self, data: Any, labels: Any = None, test_only: bool = False) -> Predictions:
        return self.model.predict(self.model.loader.load(data, labels, test_only))

    def predict(self, data: Any) -> np.ndarray:
        """One label per scene, from ``classes_``."""
        predictions = self.predictions(data)
        return np.array(self.model.run.record.labels or predictions.classes)[predictions.indexes]

    def predict_proba(self, data: Any) -> np.ndarray:
        """(scenes, classes), in the order of ``classes_``. Each row sums to 1."""
        predictions = self.predictions(data)
        truths = predictions.truths.astype(float)
        if predictions.binary:
            return np.hstack([1 - truths, truths])
        truths += np.finfo(np.float32).tiny
        return truths / truths.sum(1, keepdims=True)

    def evaluate(self, data: Any, labels: Any = None) -> dict[str, Any]:
        """Accuracy and confusion counts, on the test split where there is one."""
        return self.predictions(data, labels, test_only=True).metrics()

    def score(self, data: Any, labels: Any = None) -> float:
        """The accuracy, on the test split where there is one."""
        return self.evaluate(data, labels)["accuracy"]

    def show(self, brief: bool = False) -> None:
        """Prints the program in Prolog and in English, with all that learning found out."""
        from rulesight.report.overview import overview

        print(overview(self.model.run, brief))

    def explain(self, data: Any, index: int | None = None) -> Explanation:
        """Why one image or scene gets its label. Of several, ``index`` picks one, from 0."""
        from rulesight.report.explanation import explain, pick_scene

        return explain(self.model.predict(pick_scene(self.model.loader.load(data), index)))

    def report(self, data: Any, path: Place) -> Path:
        """Writes one self-contained HTML page about the program on this data."""
        from rulesight.report.page import page
        from rulesight.report.writing import check_destination, write

        check_destination(Path(path))
        return write(Path(path), page(self.model.run, self.predictions(data)).encode())

    def export(self, path: Place | None = None, data: Any = None) -> str:
        """The program for SWI-Prolog, with the facts of ``data``. Also written to ``path``."""
        from rulesight.report.prolog import export
        from rulesight.report.writing import check_destination, write

        if path is not None:
            check_destination(Path(path))
        text = export(self.model, None if data is None else self.predictions(data))
        if path is not None:
            write(Path(path), text.encode())
        return text

    def _repr_html_(self) -> str | None:
        from rulesight.report.markup import run_html

        return None if self._model is None else run_html(self._model.run)

    def __repr__(self) -> str:
        defaults = dict(Settings())
        changed = {key: value for key, value in self._options.items() if value != defaults[key]}
        names = [getattr(one, "__name__", type(one).__name__) for one in self.predicates]
        shown = [f"predicates=[{', '.join(names)}]"] if names else []
        shown += [f"config={str(self.config)!r}"] if self.config else []
        call = (
            f"RuleLearner({', '.join([*shown, *(f'{k}={one!r}' for k, one in changed.items())])})"
        )
        return call if self._model is None else f"{call}\n{self.program}"

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=False), classifier_tags=ClassifierTags())


class NotFittedError(RulesightError, AttributeError):
    """An attribute of the learned model was asked for before there was one."""
