"""What a user can set about learning, in a config file or as arguments of ``RuleLearner``."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from rulesight.errors import Location, RulesightError, suggest
from rulesight.files import read_text, read_yaml

_PATHS = ("lang", "neural_preds", "rules", "kb", "pretrained", "detector")


class Settings(BaseModel):
    """docs/commands.md describes each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    lang: Path | None = None
    neural_preds: Path | None = None
    target: str | None = Field(default=None, min_length=1)
    detector: Path | None = None
    allow_unfamiliar: bool = False

    search: bool = True
    max_variables: int = Field(default=6, ge=1, le=12)
    max_literals: int = Field(default=12, ge=1, le=50)
    max_clauses: int = Field(default=6, ge=1, le=50)
    negation: bool = True
    counting: bool = True
    invent: bool = True
    forbid: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    time_limit: float | None = Field(default=None, gt=0)

    rules: Path | str | None = None
    candidates: tuple[str, ...] = ()
    slots: int = Field(default=1, ge=1, le=50)
    concept: str | None = None
    pretrained: Path | None = None
    frozen: tuple[str, ...] = ()
    thresholds: dict[str, float] = {}

    objective: Literal["bce", "ltn"] | None = None
    kb: Path | None = None
    steps: int | None = Field(default=None, ge=1, le=10**6)
    batch_size: int = Field(default=256, ge=2)
    folds: int | None = Field(default=None, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**63)
    device: str = "auto"

    @field_validator("forbid", "require", "candidates", "frozen", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else () if value is None else value

    @field_validator("objective", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @classmethod
    def of(cls, options: Mapping[str, Any], config: Path | None = None) -> Settings:
        """From a YAML file, whose paths are relative to it, and ``options`` that override it."""
        written = _read_config(config) if config else {}
        try:
            settings = cls.model_validate({**written, **options})
        except ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0])
            problem = f"the setting '{key}' is {str(first['input'])[:80]!r}. {first['msg']}."
            if key not in cls.model_fields:
                problem = f"there is no setting '{key}'. {suggest(key, cls.model_fields)}"
            if config is None or key in options:
                raise RulesightError(problem[0].upper() + problem[1:]) from None
            raise RulesightError(problem, _line_of(key, config)) from None
        if settings.kb and settings.objective == "bce":
            raise RulesightError("A knowledge base needs the objective 'ltn', not 'bce'.")
        if settings.rules and settings.concept:
            raise RulesightError("Give either fixed rules or a concept to train, not both.")
        return settings

    @property
    def searches(self) -> bool:
        return self.search and not (self.rules or self.concept or self.candidates)

    @property
    def by_satisfaction(self) -> bool:
        return self.objective == "ltn" or self.kb is not None


def _read_config(config: Path) -> dict[str, Any]:
    written = read_yaml(config)
    for key in written.keys() & _PATHS:
        if isinstance(written[key], str) and ":-" not in written[key]:  # rules may be given as text
            written[key] = config.parent / Path(written[key]).expanduser()
    return written


def _line_of(key: str, config: Path) -> Location:
    lines = enumerate(read_text(config).split("\n"), start=1)
    found = (number for number, line in lines if line.lstrip(" '\"").startswith(key))
    return Location(str(config), next(found, 1))
