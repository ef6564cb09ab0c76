"""The exceptions. A bad item in a batch raises none: it is a result with the status `error`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Diagnostic:
    """One fault in the rules."""

    code: str
    message: str
    help: str
    file: str
    line: int


class Error(Exception):
    """The base of tomc's exceptions."""


class RulesError(Error):
    """The rules cannot be read, or have faults. Its text is what `tomc check` prints."""

    def __init__(self, message: str, diagnostics: Iterable[Mapping[str, Any]] = ()) -> None:
        super().__init__(message)
        self.diagnostics = [Diagnostic(**fields) for fields in diagnostics]


class CorpusError(Error):
    """A file of items cannot be read at all."""


class LimitError(Error):
    """The item to explain passes a limit."""


class TargetError(Error):
    """The target model cannot be used, as with a bad key."""
