"""The settings of the rule search, and what they come to on given training rows."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np

from selor.data.words import STOP_WORDS
from selor.errors import InputError
from selor.logic.atom import WORD_OPS
from selor.logic.evidence import Evidence
from selor.logic.pool import AtomSettings
from selor.logic.search import Terms

Auto = Literal["auto"]

COUNTED_ATOMS = AtomSettings(quantiles=10, not_equal=False, words=5000, keep_stop_words=True)

_LEAST = {"max_length": 1, "beam": 1, "pairs": 0, "min_support": 1}
_MAY_BE_AUTO = ("min_support", "length_penalty", "min_z")


@dataclass(frozen=True)
class SearchSettings:
    """See docs/counted.md. Penalties are in nats, as is a rule's distance from the guide."""

    max_length: int = 4
    min_support: int | Auto = "auto"
    length_penalty: float | Auto = "auto"
    min_z: float | Auto = "auto"  # how surely each test of a cell must shift the counts
    min_word_z: float = 2.0
    stop_word_penalty: float = 0.05
    beam: int = 4
    pairs: int = 512

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _MAY_BE_AUTO and isinstance(value, str) and value == "auto":
                continue
            whole, least = name in _LEAST, _LEAST.get(name, 0)
            number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
            if not (number and least <= value < math.inf):
                raise InputError(
                    f"{name} must be a {'whole ' if whole else ''}number of at least {least}"
                    f"""{" or 'auto'" if name in _MAY_BE_AUTO else ""}, not {value!r}."""
                )
            object.__setattr__(self, name, int(value) if whole else float(value))

    def resolved(self, evidence: Evidence) -> Self:
        """The settings with a number in the place of each "auto"."""
        words = word_atoms(evidence)
        cells = max(1, len(words) - 1 - words.sum())
        rows_a_class = len(evidence) / max(2, evidence.task.width)
        automatic = {
            "min_support": int(np.clip(0.5 * math.sqrt(rows_a_class), 3, 50)),
            "length_penalty": 0.003,
            # Among m atoms of noise, the largest z score is about sqrt(2 log m).
            "min_z": math.sqrt(2 * math.log(1 + cells)),
        }
        chosen: dict = {name: automatic[name] for name in automatic if vars(self)[name] == "auto"}
        return replace(self, **chosen)


def word_atoms(evidence: Evidence) -> np.ndarray:
    """A mask of the atoms that test for a word."""
    return np.array([False, *(atom.op in WORD_OPS for atom in evidence.pool.atoms)])


def search_terms(evidence: Evidence, settings: SearchSettings, allowed: np.ndarray) -> Terms:
    """The settings as the search takes them, without pairs."""
    if evidence.connective.name != "and":
        raise InputError(
            f"Rules are searched with the connective 'and' only, not {evidence.connective.name!r}. "
            "Use 'and', or consequent='neural' without a contrast."
        )
    settings, words = settings.resolved(evidence), word_atoms(evidence)
    stops = words & np.array([False, *(atom.value in STOP_WORDS for atom in evidence.pool.atoms)])
    costs = float(settings.length_penalty) + settings.stop_word_penalty * stops
    return Terms(
        settings.max_length,
        settings.beam,
        int(settings.min_support),
        np.where(allowed, costs, np.inf),
        np.where(words, settings.min_word_z, float(settings.min_z)) ** 2,
        words,
        np.zeros((0, 2), np.int64),
    )
