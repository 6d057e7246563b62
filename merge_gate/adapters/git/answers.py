"""Lets one git answer the questions that many steps are about to ask, one by one."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")


class Answers:
    """It keeps nothing outside a `kept` block, so whoever opens one decides how much memory is used."""

    def __init__(self) -> None:
        self._by_topic: dict[Hashable, dict[Any, Any]] | None = None

    @contextmanager
    def kept(self) -> Iterator[None]:
        self._by_topic = {}
        try:
            yield
        finally:
            self._by_topic = None

    @property
    def are_kept(self) -> bool:
        return self._by_topic is not None

    def about(self, *topic: Hashable) -> dict[Any, Any]:
        """By question. What is put there is kept."""
        by_topic = self._by_topic
        return {} if by_topic is None else by_topic.setdefault(topic, {})

    def to_each(
        self,
        topic: Sequence[Hashable],
        questions: Sequence[Question],
        ask: Callable[[list[Question]], Sequence[Answer]],
    ) -> list[Answer]:
        """`ask` gets all that have no answer yet. Callers share an answer, and so must not change it."""
        answers = self.about(*topic)
        if unanswered := [question for question in dict.fromkeys(questions) if question not in answers]:
            answers.update(zip(unanswered, ask(unanswered), strict=True))
        return [answers[question] for question in questions]
