"""Deterministic Theory-of-Mind solvers. Start with `tomc.Rules()`."""

from ._errors import CorpusError, Diagnostic, Error, LimitError, RulesError, TargetError
from ._results import Evaluation, Explanation, Result, Results
from ._rules import Rules
from ._targets import Prompt, Server

__all__ = [
    "CorpusError",
    "Diagnostic",
    "Error",
    "Evaluation",
    "Explanation",
    "LimitError",
    "Prompt",
    "Result",
    "Results",
    "Rules",
    "RulesError",
    "Server",
    "TargetError",
]
