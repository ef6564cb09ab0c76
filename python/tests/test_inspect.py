import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import choice, includes

from tomc.inspect import answered_by_rules, rules_first

EASY, HARD = "The cat ran to the den. Where is the cat?", "The cat vanished. Where is the cat?"


def scores(rules, samples, scorer, reply):
    # The mock has one reply, so a second call would fail. With a usage, it needs no tokeniser.
    output = ModelOutput.from_content("mock", reply)
    output.usage = ModelUsage()
    task = inspect_ai.Task(dataset=samples, solver=rules_first(rules), scorer=[scorer, answered_by_rules()])
    [log] = inspect_ai.eval(task, model=get_model("mockllm/model", custom_outputs=[output]), display="none")
    assert log.status == "success", log.error
    return log.results.scores[0].metrics["accuracy"].value, log.results.scores[1].metrics["determinism"].value


def test_the_model_chooses_only_where_the_rules_do_not(pets):
    samples = [Sample(EASY, choices=["hall", "den"], target="B"), Sample(HARD, choices=["hall", "den"], target="A")]
    assert scores(pets, samples, choice(), "ANSWER: A") == (1, 0.5)


def test_open_questions(pets):
    assert scores(pets, [Sample(EASY, target="den"), Sample(HARD, target="loft")], includes(), "the loft") == (1, 0.5)
