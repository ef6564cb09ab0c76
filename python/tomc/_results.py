"""What solving, scoring and explaining return."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas


@dataclass(slots=True)
class Result:
    """The keys of a line of `tomc solve`. One that the line lacks is `None`."""

    id: str | int | float
    status: Literal["rules", "model", "unresolved", "error"]
    answer: str | None
    guess: str | None = None
    route: str | None = None
    reason: str | None = None
    margin: float | None = None
    basis: Literal["derived", "weighed"] | None = None
    usage: dict[str, int] | None = None
    label: str | None = None
    outcome: Literal["right", "wrong", "unresolved", "error"] | None = None
    tags: dict[str, str] | None = None


class Results(list[Result]):
    """One result for each item, in input order."""

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each result. Each tag has a column of its own, such as `tags.kind`."""
        import pandas

        names = [field.name for field in fields(Result) if field.name != "tags"]
        table = pandas.DataFrame([asdict(result) for result in self], columns=names)
        return table.join(pandas.DataFrame([result.tags or {} for result in self]).add_prefix("tags."))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """It prints as `tomc eval` does."""

    report: dict[str, Any]
    """As `tomc eval --json` gives it."""
    items: Results
    """Each with its label, outcome and tags."""
    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Explanation:
    """It prints as `tomc explain` does. A notebook shows its spans, timeline and proof."""

    data: dict[str, Any]
    """As `tomc explain --json` gives it."""
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html
