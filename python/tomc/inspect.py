"""For inspect_ai: a solver that tries the rules first, and a scorer for how often they answered."""

from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, multiple_choice, solver

from ._rules import Rules

_ANSWERED = "tomc:answered"


@solver
def rules_first(rules: Rules | str | None = None, fallback: Solver | None = None) -> Solver:
    """Answers with the rules, or those at a path, and leaves the other samples to `fallback`.

    Without one, the task's model generates, through `multiple_choice()` where the sample has choices.
    """
    compiled = rules if isinstance(rules, Rules) else Rules(rules)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        options = [choice.value for choice in state.choices]
        chat = [message.model_dump(include={"role", "content"}) for message in state.messages]
        answer = compiled.solve_all([{"prompt": chat, "options": options}], threads=1)[0].answer
        state.store.set(_ANSWERED, answer is not None)
        if answer is None:
            chosen = fallback or (multiple_choice() if options else None)
            return await (chosen(state, generate) if chosen else generate(state))
        for place, option in enumerate(options):
            state.choices.mark_choice(place, option == answer)
        reply = f"ANSWER: {chr(ord('A') + options.index(answer))}" if options else answer
        state.output = ModelOutput.from_content("tomc", reply)
        state.messages.append(state.output.message)
        return state

    return solve


@metric
def determinism() -> Metric:
    """The share of the samples that the rules answered."""

    def compute(scores: list[SampleScore]) -> float:
        return sum(sample.score.as_float() for sample in scores) / max(len(scores), 1)

    return compute


@scorer(metrics=[determinism()])
def answered_by_rules() -> Scorer:
    """1 for a sample that `rules_first` answered with the rules, and otherwise 0."""

    async def score(state: TaskState, target: Target) -> Score:
        return Score(value=int(state.store.get(_ANSWERED, False)))

    return score
