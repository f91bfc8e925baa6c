"""Thresholds among ordered categories, as in ``size >= "medium"``."""

from collections.abc import Sequence
from typing import Any, Self

from selor.errors import InputError, suggest
from selor.io.reading.categories import spelling


class Level(str):
    """One level's name, which sorts by `order`. A level that was parsed knows no order."""

    order: tuple[Any, ...] = ()  # all levels, lowest first

    @classmethod
    def of(cls, name: Any, order: Sequence[Any]) -> Self:
        level, names = cls(spelling(name)), list(map(spelling, order))
        if names and level not in names:
            raise InputError(f"{name!r} is none of the levels. {suggest(name, names)}")
        level.order = tuple(order)
        return level

    @property
    def place(self) -> int:
        if not self.order:
            raise InputError(
                f"A printed rule does not say which levels lie below {self!r}. Use the model's own "
                "Rule, or Rule.from_dict; `covers` also takes a column of ordered categories."
            )
        return list(map(spelling, self.order)).index(self)

    def passing(self, op: str) -> tuple[Any, ...]:
        """The levels that are `<` or `>=` this one."""
        return self.order[: self.place] if op == "<" else self.order[self.place :]

    def __lt__(self, other: Any) -> bool:
        return self.place < Level.of(other, self.order).place

    def __gt__(self, other: Any) -> bool:
        return self.place > Level.of(other, self.order).place

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other
