"""Thresholds among ordered categories, as in ``size >= "medium"``."""

from collections.abc import Sequence
from typing import Any, Self

from selor.columns.categories import spelling
from selor.errors import InputError, suggest


class Level(str):
    """One level's name, which sorts by `order`. Parsed from its name alone, it has none."""

    order: tuple[Any, ...] = ()  # all levels, lowest first
    listed = False  # whether they are printed; models of format 2 print only the name

    @classmethod
    def of(cls, name: Any, order: Sequence[Any], listed: bool = True) -> Self:
        level, names = cls(spelling(name)), list(map(spelling, order))
        if names and level not in names:
            raise InputError(f"{name!r} is none of the levels. {suggest(name, names)}")
        level.order, level.listed = tuple(order), listed and bool(names)
        return level

    @property
    def place(self) -> int:
        if not self.order:
            raise InputError(
                f"The rule does not say which levels lie below {self!r}. List them all after it, "
                'as in size >= "medium" of {small, medium, large}, or use the model\'s own Rule.'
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
