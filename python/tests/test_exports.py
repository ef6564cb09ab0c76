"""Files as pandas, Arrow and datasets really write them."""

import datasets
import pandas
import pyarrow
import pytest

import tomc

ROWS = [
    {"story": "The cat ran to the den.", "question": "Where is the cat?", "options": ["Bo's hall", "den"], "answer": 1},
    {"story": "The dog ran to the shed.", "question": "Where is the dog?", "options": ["shed", "den"], "answer": 0},
]
FRAME = pandas.DataFrame(ROWS).assign(tags=[{"kind": "cat"}, {"kind": "dog"}])
FROM_ARROW = pyarrow.Table.from_pandas(FRAME).to_pandas()
EXPORTS = {
    "index.csv": FRAME.to_csv,
    "arrays.csv": FROM_ARROW.to_csv,
    "packed.csv.gz": FRAME.to_csv,
    "tabs.tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "columns.json": FRAME.to_json,
    **{
        f"{orient}.json": lambda path, orient=orient: FRAME.to_json(path, orient=orient)
        for orient in ["records", "index", "split", "table"]
    },
    "lines.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "markdown.txt": FRAME.to_markdown,
    **{
        f"{codec}.parquet": lambda path, codec=codec: FRAME.to_parquet(path, compression=codec)
        for codec in ["snappy", "gzip", "zstd", "brotli", "lz4"]
    },
    "hub.parquet": lambda path: datasets.Dataset.from_pandas(FRAME).to_parquet(path),
    "hub.csv": lambda path: datasets.Dataset.from_pandas(FRAME).to_csv(path),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_same_results(name, pets):
    EXPORTS[name](name)
    results = pets.solve_all(name, with_labels=True)
    assert [(result.answer, result.outcome, result.tags) for result in results] == [
        ("den", "right", {"kind": "cat"}),
        ("shed", "right", {"kind": "dog"}),
    ]


def test_a_spreadsheet_is_named_as_one(pets):
    FRAME.to_excel("items.xlsx")
    with pytest.raises(tomc.CorpusError, match="spreadsheet"):
        pets.solve_all("items.xlsx")


def test_the_limit_on_an_item_holds_in_parquet(pets):
    pandas.DataFrame([{**ROWS[0], "story": "a" * (5 << 20)}, ROWS[1]]).to_parquet("large.parquet")
    large, small = pets.solve_all("large.parquet")
    assert "larger than the limit" in large.reason and small.answer == "shed"
