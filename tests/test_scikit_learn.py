import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.utils import estimator_checks

from rulesight import RuleLearner, neural_predicate
from tests.support import coloured, scenes_of

pytestmark = pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")


class OnTables(RuleLearner):
    """scikit-learn's checks pass tables. Each row becomes a scene of one object."""

    def fit(self, X, y):
        return super().fit(self._scenes(X), y)

    def predictions(self, data, *more, **options):
        return super().predictions(self._scenes(data), *more, **options)

    @staticmethod
    def _scenes(table):
        rows = np.asarray(table, dtype=float).tolist()
        return [{"objects": [{f"f{i}": value for i, value in enumerate(row)}]} for row in rows]


# The others want NumPy's messages about tables, or a constructor that accepts any setting.
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_valid_tag_types",
        "check_get_params_invariance",
        "check_estimators_fit_returns_self",
        "check_estimators_overwrite_params",
        "check_dont_overwrite_parameters",
        "check_dict_unchanged",
        "check_estimators_pickle",
        "check_pipeline_consistency",
        "check_fit_idempotent",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_classifiers_classes",
        "check_readonly_memmap_input",
    ],
)
def test_estimator_check(check):
    getattr(estimator_checks, check)("RuleLearner", OnTables(max_variables=1, max_clauses=2))


@pytest.mark.parametrize("spelling", [(1, 2, 10), ("neg", "Positive"), ("b", "A"), (1.0, 0.0)])
def test_classes_are_in_scikit_learns_order(spelling):
    scenes = coloured(60)
    colours = [scene["objects"][0]["color"] for scene in scenes]
    labels = np.array(
        [spelling[["red", "blue", "yellow"].index(c) % len(spelling)] for c in colours]
    )
    model = RuleLearner().fit(scenes, labels)
    chances = model.predict_proba(scenes)
    assert model.classes_.tolist() == np.unique(labels).tolist()
    scores = chances if len(spelling) > 2 else chances[:, 1]
    assert roc_auc_score(labels, scores, multi_class="ovr") == 1
    assert (RuleLearner.from_rules(str(model.program)).predict(scenes) == labels).all()


def test_the_largest_chance_is_that_of_the_predicted_class():
    model = RuleLearner.from_rules("b(X) :- in(O,X). a(X) :- in(O,X).")
    assert model.classes_[model.predict_proba(coloured(1)).argmax()] == model.predict(coloured(1))


def test_given_labels_and_folds_rule_over_split_keys():
    scenes = [one | {"split": "test" if i % 5 else "train"} for i, one in enumerate(coloured(60))]
    labels = [scene.pop("label") for scene in scenes]

    def counted(model, data, given):
        return model.evaluate(data, given)["examples"]

    found = cross_validate(
        RuleLearner(), scenes, labels, cv=2, scoring=counted, return_estimator=True
    )
    assert found["test_score"].tolist() == [30, 30]
    assert [one.summary.examples for one in found["estimator"]] == [{"train": 30}] * 2


def test_a_clone_follows_its_new_config(tmp_path):
    for seed in (1, 2):
        (tmp_path / f"{seed}.yaml").write_text(f"seed: {seed}")
    first = RuleLearner(config=tmp_path / "1.yaml", slots=3)
    second = clone(first).set_params(config=tmp_path / "2.yaml")
    assert (first.settings.seed, second.settings.seed, second.settings.slots) == (1, 2, 3)


def test_a_pretrained_learner_survives_a_grid_search():
    scenes = scenes_of("closeby", 60, 0, 0)
    vectors, labels = scenes.vectors.reshape(60, 4, 11), scenes.labels == "true"
    earlier = RuleLearner(max_variables=2).fit(scenes)
    model = RuleLearner(pretrained=earlier, frozen="closeby", max_variables=2)
    search = GridSearchCV(model, {"seed": [1]}, cv=2, error_score="raise").fit(vectors, labels)
    assert search.best_estimator_.program.thresholds == earlier.program.thresholds


def test_the_callers_random_state_is_left_alone(monkeypatch):
    @neural_predicate("odd", "object")
    class Odd(torch.nn.Linear):
        def __init__(self):
            super().__init__(1, 1)

        def forward(self, z):
            return super().forward(z[:, 4:5]).sigmoid()[:, 0]

    monkeypatch.setattr(torch.cuda, "manual_seed_all", pytest.fail)
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    RuleLearner([Odd], rules="kp(X) :- in(O,X), odd(O).", steps=2).fit(coloured(20)).predict(
        coloured(2)
    )
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()
