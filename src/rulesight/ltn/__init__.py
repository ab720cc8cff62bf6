"""Logic tensor networks: LTNtorch's interface, and knowledge bases as text."""

import torch

from rulesight.ltn import core, fuzzy_ops
from rulesight.ltn.core import (
    Connective,
    Constant,
    Function,
    LambdaModel,
    LTNObject,
    Predicate,
    Quantifier,
    Variable,
    diag,
    process_ltn_objects,
    undiag,
)
from rulesight.ltn.evaluation import Semantics
from rulesight.ltn.knowledge import KnowledgeBase
from rulesight.ltn.training import Fit, fit, minibatches

# Nothing here moves a tensor, so a program that sends its models to ``ltn.device`` must find
# them where its data is made.
device = torch.get_default_device()

__all__ = [
    "Connective",
    "Constant",
    "Fit",
    "Function",
    "KnowledgeBase",
    "LTNObject",
    "LambdaModel",
    "Predicate",
    "Quantifier",
    "Semantics",
    "Variable",
    "core",
    "device",
    "diag",
    "fit",
    "fuzzy_ops",
    "minibatches",
    "process_ltn_objects",
    "undiag",
]
