"""The names that LTNtorch keeps in ``ltn.core``."""

from rulesight.ltn.axes import process_ltn_objects
from rulesight.ltn.connective import Connective
from rulesight.ltn.diagonal import diag, undiag
from rulesight.ltn.objects import Constant, LTNObject, Variable
from rulesight.ltn.quantifier import Quantifier
from rulesight.ltn.symbols import Function, LambdaModel, Predicate

__all__ = [
    "Connective",
    "Constant",
    "Function",
    "LTNObject",
    "LambdaModel",
    "Predicate",
    "Quantifier",
    "Variable",
    "diag",
    "process_ltn_objects",
    "undiag",
]
