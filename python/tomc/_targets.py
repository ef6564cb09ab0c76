"""The two ways to name a target model."""

from collections.abc import Callable
from typing import NamedTuple

Chat = list[tuple[str, str]]


class Server(NamedTuple):
    """A model behind OpenAI's chat protocol. Its key and its cache are those of the command."""

    model: str
    base_url: str


class Prompt(str):
    """What a callable target is asked: all turns as one text. For a chat model, `messages` has them with their roles."""

    messages: list[dict[str, str]]


Target = tuple[str, str] | Callable[[Prompt], str]


def native_target(target: Target | None) -> tuple[str, str] | Callable[[Chat], str] | None:
    if target is None or (isinstance(target, tuple) and len(target) == 2):
        return target
    if not callable(target):
        raise TypeError("a target is a callable, or tomc.Server(model, base_url)")

    def reply(chat: Chat) -> str:
        prompt = Prompt("\n\n".join(text for _, text in chat))
        prompt.messages = [{"role": role, "content": text} for role, text in chat]
        return target(prompt)

    return reply
