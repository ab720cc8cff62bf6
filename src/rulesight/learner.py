"""``RuleLearner``: the whole product behind an estimator in scikit-learn's style."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulesight.data.function_detector import DetectorFunction, names_function
from rulesight.errors import RulesightError, abridge, suggest, warn
from rulesight.learning.settings import Settings
from rulesight.learning.summary import Summary
from rulesight.logic.syntax import Clause, Threshold
from rulesight.reasoning.reasoner import Reasoner
from rulesight.runs.model import Model
from rulesight.runs.predictions import Judged, LabelPredictions, Predictions
from rulesight.runs.record import task_line
from rulesight.runs.run_folder import Run
from rulesight.runs.without_data import checked
from rulesight.scenes.labels import (
    VAL,
    as_set,
    is_binary,
)

if TYPE_CHECKING:
    from rulesight.report.explanation import Explanation


class Rules(tuple[Clause, ...]):
    """A program's clauses. It prints as Prolog, and ``in`` also finds a piece of that text."""

    thresholds: tuple[Threshold, ...] = ()
    task_line = ""

    def __str__(self) -> str:
        return "\n".join(map(str, (*self, *self.thresholds, self.task_line))).rstrip()

    __repr__ = __str__

    def __contains__(self, item: object) -> bool:
        if isinstance(item, str):
            return item in str(self).removesuffix(self.task_line)
        return super().__contains__(item)


class RuleLearner:
    """Learns a logic program from images or scenes.

    ``predicates`` are marked with ``neural_predicate``. The other arguments are the settings of
    docs/commands.md, which override those in the YAML file ``config``. The ``detector`` may also
    be a callable, which gets a PIL image and returns its objects.

    Data is a folder, a scenes file or its content, COCO annotations, a YOLO ``data.yaml``, a table
    with a row for each object, image paths, RGB arrays, or object vectors of (scenes, objects,
    width); or a list of these. Labels, where the data has none, are in the order of the examples,
    or go by file name: a CSV file, a data frame or a mapping.
    """

    def __init__(
        self, predicates: Sequence[Any] = (), config: str | Path | None = None, **settings: Any
    ) -> None:
        self.predicates, self.config, self._options = predicates, config, settings
        self._model: Model | None = None
        self.settings  # noqa: B018 (reports a misspelt setting at once)

    @property
    def settings(self) -> Settings:
        options = {k: one for k, one in self._options.items() if not isinstance(one, RuleLearner)}
        options |= {} if self._detector_function is None else {"detector": None}
        return Settings.of(options, None if self.config is None else Path(self.config))

    @property
    def _detector_function(self) -> DetectorFunction | None:
        return given if callable(given := self._options.get("detector")) else None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {"predicates": self.predicates, "config": self.config}
        return own | dict(self.settings) | self._options

    def set_params(self, **params: Any) -> RuleLearner:
        given = {"predicates": self.predicates, "config": self.config, **self._options, **params}
        twin = RuleLearner(**given)  # refuses bad settings before any is changed
        self.predicates, self.config, self._options = twin.predicates, twin.config, twin._options
        return self

    def fit(self, data: Any, labels: Any = None) -> RuleLearner:
        """Learns from the training split. ``labels`` are for data that does not carry its own."""
        from rulesight.report.rival_figures import draw_rivals
        from rulesight.runs.fitting import Fitter

        earlier = self._options.get("pretrained")
        pretrained = earlier.model.run if isinstance(earlier, RuleLearner) else None
        fitter = Fitter(self.settings, tuple(self.predicates), pretrained, self._detector_function)
        self._model = fitter.fit(data, labels)
        if summary := self._model.run.record.summary:
            self._model.run.figures |= draw_rivals(summary)
        return self

    @classmethod
    def load(cls, path: str | Path, predicates: Sequence[Any] = (), **settings: Any) -> RuleLearner:
        """A run folder, a rules file or a language folder. No stored code is run."""
        return cls._of(Run.open(Path(path)), predicates, settings)

    @classmethod
    def from_rules(cls, rules: str, predicates: Sequence[Any] = (), **settings: Any) -> RuleLearner:
        """A model that runs written rules."""
        return cls._of(Run.of_rules(str(rules), "<rules>"), predicates, settings)

    @classmethod
    def _of(cls, run: Run, predicates: Sequence[Any], settings: dict[str, Any]) -> RuleLearner:
        defaults = Settings().model_dump(mode="json")
        saved = {k: one for k, one in run.record.settings.items() if one != defaults.get(k, one)}
        if names_function(saved.get("detector")):  # it would be run, were this fitted again
            del saved["detector"]
        learner = cls(predicates, **{**saved, "device": "auto", **settings})
        detector = learner.settings.detector if "detector" in settings else None
        run = run.about(learner.settings.target)
        learner._model = Model(run, predicates, learner.settings.device, detector)
        learner._model.loader.function = learner._detector_function
        return learner

    def save(self, path: str | Path) -> None:
        self.model.run.save(Path(path))

    def rename(self, old: str, new: str) -> RuleLearner:
        """Gives an invented concept a name. ``save`` makes that last."""
        from rulesight.runs.renaming import renamed

        before = self.model
        self._model = Model(renamed(before.run, old, new), before.predicates, before.device)
        self._model.loader = before.loader
        return self

    @property
    def model(self) -> Model:
        if self._model is None:
            raise NotFittedError("This RuleLearner has no program yet. Call fit or load first.")
        return self._model

    @property
    def program(self) -> Rules:
        run = self.model.run
        rules = Rules(run.files.clauses)
        rules.thresholds = run.directives
        rules.task_line = task_line(run.record)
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
        """Sorted, as in scikit-learn."""
        record = self.model.run.record
        targets = record.targets or self.model.targets(self.reasoner)
        return np.sort(record.labels or ([False, True] if is_binary(targets) else [*targets]))

    def _spelt(self, judged: Judged) -> np.ndarray:
        """The classes as the data spelt them, in the model's own order."""
        return np.array(self.model.run.record.labels or judged.classes)

    def predictions(self, data: Any, labels: Any = None, test_only: bool = False) -> Judged:
        predictions = self.model.predict(self.model.loader.load(data, labels, test_only))
        self._warn_if_no_rule()
        return predictions

    def _warn_if_no_rule(self) -> None:
        model, record = self.model, self.model.run.record
        for label in record.per_label:
            if fallback := model.fallback_of(label):
                warn(f"There is no rule for '{label}', so it is {fallback} of everything.")
        if record.targets and not (model.run.has_rule or record.per_label):
            warn(f"This model has no rule, so it calls everything '{model.fallback or 'false'}'.")

    def _verdicts(self, data: Any, labels: Any = None, test_only: bool = False) -> Judged:
        """For results that have no place to say where no rule applies."""
        predictions = self.predictions(data, labels, test_only)
        if not isinstance(predictions, Predictions) or not self.model.run.has_rule:
            return predictions
        if (unruled := predictions.without_rule).any():
            names = abridge(np.compress(unruled, predictions.names), 3)
            choice = "the class that comes nearest"
            if predictions.fallback is not None:
                choice = f"'{predictions.fallback}', the likeliest class for such scenes"
            warn(f"No rule applies to {names}. They get {choice}.")
        return predictions

    def predict(self, data: Any) -> np.ndarray:
        """One label from ``classes_`` for each scene, or for each object or ordered pair.

        With several labels on a scene, (scenes, labels) truth values in the order of ``classes_``.
        """
        classes = self._spelt(judged := self._verdicts(data))
        if isinstance(judged, LabelPredictions):
            return judged.holds[:, classes.argsort()]
        return classes[judged.indexes]

    def predict_proba(self, data: Any) -> np.ndarray:
        """(examples, classes), in the order of ``classes_``. Each row sums to 1, unless a scene can
        have several labels.

        These are chances, by the learned weights. Written or edited rules give their raw truths.
        """
        order = self._spelt(judged := self._verdicts(data)).argsort()
        if isinstance(judged, LabelPredictions):
            return judged.probabilities[:, order]
        chances, predicted = judged.chances[:, order], order.argsort()[judged.indexes]
        # Of classes that tie, the predicted one must be the largest.
        largest = chances[np.arange(len(chances)), predicted] == chances.max(1)
        tied = np.flatnonzero(largest & (chances.argmax(1) != predicted))
        chances[tied, predicted[tied]] = np.nextafter(chances[tied].max(1), 1)
        return chances

    def predict_truth(self, data: Any) -> np.ndarray:
        """The program's raw truth: (examples,), or (examples, classes) for several classes."""
        judged = self.predictions(data)
        if isinstance(judged, Predictions) and judged.binary:
            return judged.truths[:, 0]
        return judged.truths[:, self._spelt(judged).argsort()]

    def calibrate(self, data: Any, labels: Any = None) -> RuleLearner:
        """Learns the weights again, from examples that the predicates were not trained on.

        Of data with splits, the validation split is taken. No label changes.
        """
        from rulesight.runs.measuring import calibrate

        if self.summary is None:
            raise RulesightError(
                "Written or edited rules have no weights. To learn them: "
                "RuleLearner(rules=...).fit(data)."
            )
        seen = self.predictions(data, labels)
        calibrate(self.model, seen, held_out=seen.labelled_in(VAL))
        return self

    def evaluate(self, data: Any, labels: Any = None) -> dict[str, Any]:
        """Accuracy and confusion counts, on the test split where there is one.

        With ``labels`` in the order of the examples, every example counts.
        """
        predictions = self._verdicts(data, labels, test_only=True)
        if isinstance(predictions, LabelPredictions):
            _name_unknown_labels(predictions)
        if not (metrics := predictions.metrics())["examples"]:
            target = predictions.reasoner.targets[0]
            raise RulesightError(f"The data says of no {metrics['unit']} whether '{target}' holds.")
        return metrics

    def score(self, data: Any, labels: Any = None) -> float:
        """The accuracy, on the test split where there is one."""
        return self.evaluate(data, labels)["accuracy"]

    def show(self, brief: bool = False) -> None:
        """Prints the program in Prolog and in English, with all that learning found out."""
        from rulesight.report.overview import overview
        from rulesight.report.portraits import terminal

        print(overview(checked(self.model.run, self.predicates), brief, terminal()))

    def explain(
        self, data: Any, index: int | str | None = None, objects: Sequence[int] | None = None
    ) -> Explanation:
        """Why one image or scene gets its label. Of several, ``index`` picks one, by its
        number from 0 or by its name.

        For a target about objects, ``objects`` picks the object or the pair.
        """
        from rulesight.report.explanation import explain, pick_scene
        from rulesight.report.portraits import pictured_in

        scene = pick_scene(self.model.loader.load(data), index)
        return explain(self.predictions(scene), objects, pictured_in(self.model.run))

    def report(
        self, data: Any, path: str | Path, labels: Any = None, charts: str | Path | None = None
    ) -> Path:
        """Writes one self-contained HTML page about the program on this data.

        The folder ``charts`` gets each chart as SVG and as PDF.
        """
        from rulesight.report.page import page
        from rulesight.report.writing import check_destination, write

        if Path(path).suffix.lower() in (".pdf", ".svg", ".png"):
            raise RulesightError(
                f"The report is HTML, so do not call it {path}. --charts gives PDF."
            )
        check_destination(Path(path))
        folder = None if charts is None else Path(charts)
        text = page(self.model.run, self.predictions(data, labels), folder)
        return write(Path(path), text.encode())

    def export(self, path: str | Path | None = None, data: Any = None, labels: Any = None) -> str:
        """The program for SWI-Prolog, with the facts of ``data``. Also written to ``path``."""
        from rulesight.report.prolog import export
        from rulesight.report.writing import check_destination, write

        if path is not None:
            check_destination(Path(path))
        text = export(self.model, None if data is None else self.predictions(data, labels))
        if data is None:
            self._warn_if_no_rule()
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
        shown += [f"{key}={value!r}" for key, value in changed.items()]
        call = f"RuleLearner({', '.join(shown)})"
        return call if self._model is None else f"{call}\n{self.program}"

    def __sklearn_clone__(self) -> RuleLearner:
        """With just the given settings, so that a config still rules the others.

        A ``pretrained`` learner is input, like data, and so stays fitted.
        """
        twin = copy.copy(self)
        twin._model, twin._options = None, dict(self._options)
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=False), classifier_tags=ClassifierTags())


def _name_unknown_labels(predictions: LabelPredictions) -> None:
    named = {
        name for label in {*predictions.scenes.labels} if label for name in as_set(label).names
    }
    if unknown := sorted(named - {*predictions.by_label}):
        message = f"The model has no label {abridge(map(repr, unknown))}, so that is not scored."
        warn(f"{message} {suggest(unknown[0], predictions.by_label)}")


class NotFittedError(RulesightError, AttributeError):
    """An attribute of the learned model was asked for before there was one."""
