"""Compiled rules, and all that can be asked of them."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from os import PathLike
from typing import Any

from . import _native
from ._results import Evaluation, Explanation, Result, Results
from ._targets import Target, native_target

Path = str | PathLike[str]
Items = Iterable[Any] | Path


class Rules:
    """The bundled packs, or the rule file or folder at `path`. Threads can share them, and they pickle with their source.

    `margin` is the lead that a weighed answer needs, in place of each route's own.
    """

    def __init__(self, path: Path | None = None, *, margin: float | None = None) -> None:
        self._native, self._margin = _native.Rules(path=path, margin=margin), margin

    @classmethod
    def from_source(cls, text: str, *, margin: float | None = None) -> "Rules":
        """Compiles the text of one rule file, which can import the bundled modules."""
        rules = cls.__new__(cls)
        rules._native, rules._margin = _native.Rules(text=text, margin=margin), margin
        return rules

    def __getstate__(self) -> tuple[str | None, float | None]:
        return self._native.source(), self._margin

    def __setstate__(self, state: tuple[str | None, float | None]) -> None:
        self._native, self._margin = _compiled(*state), state[1]

    def solve(
        self, story: str, question: str, options: Iterable[str] | None = None, *, target: Target | None = None
    ) -> Result:
        """Answers one question. With options, the answer is one of them."""
        item = {"story": story, "question": question, "options": _listed(options)}
        return self.solve_all([item], target=target, threads=1)[0]

    def solve_all(
        self,
        items: Items,
        *,
        fields: Mapping[str, str] | None = None,
        tags: Iterable[str] | None = None,
        labels_from: int | None = None,
        with_labels: bool = False,
        threads: int | None = None,
        target: Target | None = None,
        concurrency: int | None = None,
    ) -> Results:
        """Answers mappings or prompts, the rows of a data frame, a mapping of columns, or the items at a path.

        `fields` says where a field stands, as in `{"story": "context"}`, and `tags` names the columns that are tags.
        """
        settings = _settings(fields, tags, labels_from, with_labels, threads, target, concurrency)
        return Results(Result(**keys) for keys in self._native.solve_all(_records(items), settings))

    def evaluate(
        self,
        items: Items,
        *,
        fields: Mapping[str, str] | None = None,
        tags: Iterable[str] | None = None,
        labels_from: int | None = None,
        threads: int | None = None,
        target: Target | None = None,
        concurrency: int | None = None,
    ) -> Evaluation:
        """Scores the answers against the labels. The arguments are those of `solve_all`."""
        settings = _settings(fields, tags, labels_from, True, threads, target, concurrency)
        report, results, text = self._native.evaluate(_records(items), settings)
        return Evaluation(report, Results(Result(**keys) for keys in results), text)

    def explain(self, story: str, question: str, options: Iterable[str] | None = None) -> Explanation:
        """Why the question gets its answer, or none."""
        return Explanation(*self._native.explain(story, question, _listed(options)))

    def facts(self, story: str, question: str, options: Iterable[str] | None = None, *, name: str = "") -> list[str]:
        """The facts that hold, or those of the relation, state or belief with a name."""
        return self._native.facts(story, question, _listed(options), name)


# A worker unpickles the same rules for each of its tasks.
@lru_cache(maxsize=4)
def _compiled(source: str | None, margin: float | None) -> _native.Rules:
    return _native.Rules(source=source, margin=margin)


def _listed(texts: Iterable[str] | None) -> list[str]:
    if isinstance(texts, str):
        raise TypeError(f"give a list of texts, not the one text {texts!r}")
    return [] if texts is None else list(texts)


def _records(items: Any) -> list[Any] | Path:
    if isinstance(items, str | PathLike):
        return items
    if isinstance(items, Mapping):
        columns = [items[name] for name in items]
        if any(isinstance(column, str) or not isinstance(column, Iterable) for column in columns):
            raise TypeError("a mapping must hold columns; put a single item in a list")
        return [dict(zip(items, row, strict=True)) for row in zip(*columns, strict=True)]
    # Iterating a table of Arrow, Polars or pandas would give its columns.
    for method in ["to_pylist", "to_dicts"]:
        if hasattr(items, method):
            return list(getattr(items, method)())
    return list(items.to_dict("records") if hasattr(items, "itertuples") else items)


def _settings(
    fields: Mapping[str, str] | None,
    tags: Iterable[str] | None,
    labels_from: int | None,
    with_labels: bool,
    threads: int | None,
    target: Target | None,
    concurrency: int | None,
) -> dict[str, Any]:
    renamings = [*(fields or {}).items(), *(("tag", column) for column in _listed(tags))]
    return {
        "fields": [f"{field}={column}" for field, column in renamings],
        "labels_from": labels_from,
        "with_labels": with_labels,
        "threads": threads,
        "target": native_target(target),
        "concurrency": concurrency,
    }
