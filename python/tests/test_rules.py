import json
import pickle
import signal
import subprocess
import sys

import pandas
import pyarrow
import pytest

import tomc

QUESTION = "Where is the cat?"
EASY = {"story": "The cat ran to the den.", "question": QUESTION, "options": ["hall", "den"], "answer": "den"}
HARD = {**EASY, "story": "The cat vanished."}


def test_a_batch_and_its_scores_are_those_of_the_command(rules, command, repository):
    corpus = repository / "corpora/varied.jsonl"
    items = [json.loads(line) for line in corpus.read_text().splitlines()]
    printed = [tomc.Result(**json.loads(line)) for line in command("solve", corpus).stdout.splitlines()]
    assert len(printed) == len(items) and rules.solve_all(iter(items)) == printed
    assert rules.evaluate(corpus).report == json.loads(command("eval", "--json", corpus).stdout)


def test_the_command_keeps_its_exit_codes(command, tmp_path):
    (tmp_path / "bad.jsonl").write_text("{}")
    assert [command(*words).returncode for words in [["--version"], ["solve", "bad.jsonl"], ["solve", "no"]]] == [
        0,
        1,
        2,
    ]


def test_tables_and_columns_are_items(pets):
    table = pyarrow.Table.from_pylist([EASY, {**HARD, "options": None, "answer": None}])
    for items in [table, table.to_pydict(), table.to_pandas(), table.to_pandas().convert_dtypes()]:
        results = pets.solve_all(items, with_labels=True)
        assert [(result.outcome, result.label) for result in results] == [("right", "den"), ("unresolved", None)]


def test_a_bad_item_is_a_result_and_a_bad_argument_an_exception(pets):
    endless = {"question": QUESTION}
    endless["story"] = endless
    assert [result.status for result in pets.solve_all([{}, 7, None, endless, EASY])] == ["error"] * 4 + ["rules"]
    with pytest.raises(TypeError, match="single item"):
        pets.solve_all(EASY)
    with pytest.raises(TypeError, match="list of texts"):
        pets.solve(EASY["story"], QUESTION, "den")
    with pytest.raises(ValueError, match="no field"):
        pets.solve_all([EASY], fields={"tale": "context"})
    with pytest.raises(tomc.CorpusError):
        pets.solve_all("missing.jsonl")
    with pytest.raises(tomc.LimitError):
        pets.explain("a " * 300_000, QUESTION)


def test_an_evaluation_has_a_table_of_items(pets):
    frame = pandas.DataFrame([EASY, HARD]).rename(columns={"story": "context"}).assign(level=[1, 2])
    evaluation = pets.evaluate(frame, fields={"story": "context"}, tags=["level"])
    table = evaluation.items.to_pandas()[["label", "outcome", "tags.level"]]
    assert table.values.tolist() == [["den", "right", "1"], ["den", "unresolved", "2"]]
    assert evaluation.report["determinism"] == 0.5 and "level=2" in str(evaluation)


def test_faults_in_the_rules_come_with_diagnostics():
    with pytest.raises(tomc.RulesError, match="no module") as caught:
        tomc.Rules.from_source("tom 1;\nuse nothing;")
    [fault] = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (fault.code, fault.line) == ("E003", 2)


def test_a_callable_gets_only_what_the_rules_leave(pets):
    asked = []
    results = pets.solve_all([EASY, HARD], target=lambda prompt: asked.append(prompt) or "ANSWER: A")
    assert [(result.status, result.answer) for result in results] == [("rules", "den"), ("model", "hall")]
    assert [prompt.messages for prompt in asked] == [[{"role": "user", "content": asked[0]}]]
    failed = pets.solve(HARD["story"], QUESTION, target=lambda prompt: 1 / 0)
    assert failed.status == "error" and "ZeroDivisionError" in failed.reason


def test_a_server_is_a_target(pets, target):
    assert pets.solve_all([HARD], target=tomc.Server("small", target.url))[0].answer == "hall"
    target.status = 401
    with pytest.raises(tomc.TargetError, match="refuses the key"):
        pets.solve_all([HARD], target=tomc.Server("other", target.url))


def test_an_explanation_shows_spans_timeline_and_proof(rules):
    story = "Sally and Anne entered the den. The ball is in the basket. Sally exited the den. Anne moved the ball to the box."
    html = rules.explain(story, "Where will Sally look for the ball?", ["box", "<basket>"])._repr_html_()
    for part in ['class="matched"', "basket (false)", "<details", "&lt;"]:
        assert part in html
    assert "<basket>" not in html


def test_rules_pickle_without_their_files(repository, tmp_path):
    path = tmp_path / "mine.tom"
    path.write_text((repository / "tests/fixtures/pets.tom").read_text())
    mine = tomc.Rules(path)
    stored = pickle.dumps(mine)
    path.unlink()
    assert pickle.loads(stored).explain(EASY["story"], QUESTION) == mine.explain(EASY["story"], QUESTION)


def test_a_margin_is_kept_in_a_pickle(rules, repository):
    corpus = repository / "corpora/perception.jsonl"
    strict = pickle.loads(pickle.dumps(tomc.Rules(margin=1000)))
    weighed = [sum(result.basis == "weighed" for result in each.solve_all(corpus)) for each in [rules, strict]]
    assert weighed[0] > weighed[1] == 0


def test_ctrl_c_ends_a_batch_that_would_never_end():
    script = """
import signal, threading, tomc
signal.signal(signal.SIGINT, signal.default_int_handler)
def hang(prompt):
    print("asked", flush=True)
    threading.Event().wait()
try:
    tomc.Rules().solve_all([{"story": "Hm.", "question": "Why?"}], target=hang)
except KeyboardInterrupt:
    print("stopped")
"""
    child = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)
    assert child.stdout.readline() == "asked\n"
    child.send_signal(signal.SIGINT)
    assert (child.stdout.read(), child.wait()) == ("stopped\n", 0)
