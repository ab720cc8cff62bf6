"""Learn readable logic rules from images."""

import importlib
from typing import TYPE_CHECKING, Any

from rulesight.errors import RulesightError, RulesightWarning

if TYPE_CHECKING:
    from rulesight import ltn
    from rulesight.generation import generate, sample_scenes
    from rulesight.learner import RuleLearner
    from rulesight.reasoning.reasoner import Reasoner
    from rulesight.scenes.schema import Schema
    from rulesight.valuation.custom import LogisticRegression, grouping, neural_predicate
    from rulesight.valuation.grounding import Grounding

__version__ = "0.4.0"
__all__ = [
    "Grounding",
    "LogisticRegression",
    "Reasoner",
    "RuleLearner",
    "RulesightError",
    "RulesightWarning",
    "Schema",
    "generate",
    "grouping",
    "ltn",
    "neural_predicate",
    "sample_scenes",
]

# Torch takes seconds to import, so each name loads when it is first used.
_HOMES = {
    "Grounding": "valuation.grounding",
    "LogisticRegression": "valuation.custom",
    "Reasoner": "reasoning.reasoner",
    "RuleLearner": "learner",
    "Schema": "scenes.schema",
    "generate": "generation",
    "grouping": "valuation.custom",
    "neural_predicate": "valuation.custom",
    "sample_scenes": "generation",
}


def __getattr__(name: str) -> Any:
    if name == "ltn":
        return importlib.import_module("rulesight.ltn")
    if name not in _HOMES:
        raise AttributeError(f"module 'rulesight' has no attribute '{name}'")
    return getattr(importlib.import_module(f"rulesight.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
