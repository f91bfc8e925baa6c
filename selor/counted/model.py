"""The chooser of Counted SELOR: it gives each row the best rule of the book, and what is uncited.

`objective.py` says which rule is best, and `book.py` how the book is written and read.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from safetensors.numpy import save_file

from selor.backbones.bans import without_columns
from selor.backbones.interface import Attributions, Backbone, Source, load_backbone
from selor.base.explanation import word_name
from selor.base.explanations import Explanations
from selor.base.model import atoms_named, contrasts_in_book
from selor.columns.splitting import LITERAL, NEGATIONS, phrase_positions
from selor.counted.book import BookIndex, best_in_book
from selor.counted.objective import Drivers, keep_strongest_columns
from selor.counted.settings import SearchSettings
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles, write_json
from selor.rules.atom import Atom
from selor.rules.book import RuleBook
from selor.rules.counts import Counts
from selor.rules.matching import Phrases
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, Pool
from selor.rules.rule import Rule
from selor.rules.task import Regression, Task, counted_consequents


@dataclass(frozen=True, eq=False)
class CountedChooser(ABC):
    """Chooses the rule whose counts best match the backbone, and that cites its drivers."""

    name: ClassVar[str]
    finds_uncited: ClassVar[bool] = True
    backbone: Backbone
    settings: SearchSettings  # without any "auto"
    arrays: dict[str, np.ndarray]  # a subclass's own, and `costs`, which include atom_penalties
    citations: dict[str, np.ndarray]  # `cited` and `negated`, for `Drivers`
    banned_columns: tuple[str, ...] = ()
    banned_words: tuple[str, ...] = ()  # and phrases

    @abstractmethod
    def _best_rules(
        self,
        matrix: TrueMatrix,
        counts: Any,
        costs: np.ndarray,
        predictions: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray: ...

    @property
    def _is_frozen(self) -> bool:
        """A frozen model is what the rules explain, so a ban must not change it."""
        return self.backbone.name == "frozen"

    @cached_property
    def deciding_backbone(self) -> Backbone:
        """The backbone without the banned columns."""
        return without_columns(self.backbone, () if self._is_frozen else self.banned_columns)

    @property
    def hidden_words(self) -> tuple[str, ...]:
        return () if self._is_frozen else self.banned_words

    def banning(self, names: Sequence[str], counts: Counts) -> tuple[Self, np.ndarray]:
        columns = [name for name in names if name in counts.schema.kinds]
        words = {name: self._as_words(name, counts) for name in names if name not in columns}
        uncitable = [name for name, phrase in words.items() if not phrase]
        mask = atoms_named([*columns, *uncitable], counts)
        phrases = tuple(sorted({*self.banned_words, *filter(None, words.values())}))
        for number, atom in enumerate(counts.pool.atoms, start=1):
            mask[number] |= bool(atom.words) and any(
                phrase_positions(p.split(" "), atom.words) for p in phrases
            )
        all_columns = tuple(sorted({*self.banned_columns, *columns}))
        return replace(self, banned_columns=all_columns, banned_words=phrases), mask

    def _as_words(self, name: str, counts: Counts) -> str | None:
        """Return `name` as a word or phrase whose words the model knows, or else None."""
        written = LITERAL.words(name)
        with suppress(InputError):
            if [atom.words for atom in Rule.parse(name).atoms] != [written]:
                return None
        known = {word for _, word in self.backbone.sources}
        known.update(" ".join(self.banned_words).split())
        known.update(word for atom in counts.pool.atoms for word in atom.words)
        for column in counts.schema.columns("text"):
            words = counts.schema.by_name[column].splitter.words(name)
            words = words[-1:] if len(written) == 1 else words  # the word after an elision
            if words and known.issuperset(words):
                return " ".join(words)
        return None

    def choose(
        self, rows: Rows, matrix: TrueMatrix, counts: Any, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return each row's best rule, and its `uncited_names`."""
        attributions = self.deciding_backbone.attribute(rows)
        rules = self.match(attributions, matrix, counts, allowed)
        cited = self.citations["cited"][rules].reshape(len(rows), -1)
        uncited = uncited_names(attributions, cited, self.backbone.sources, counts)
        if self._is_frozen and (self.banned_columns or self.banned_words):
            self._name_bans(uncited, rows)
        return rules, uncited

    def _name_bans(self, uncited: np.ndarray, rows: Rows) -> None:
        """Add to each row's names the banned items that its frozen model has read."""
        columns = [name for name in self.banned_columns if name in vars(self.backbone)["dtypes"]]
        names = [dict.fromkeys([*listed, *columns]) for listed in uncited]
        for column in rows.schema.columns("text") if self.banned_words else ():
            present = Phrases.of(self.banned_words).found_in(rows.words(column))
            for row, number in zip(present.rows.tolist(), present.ids.tolist(), strict=True):
                names[row][word_name(self.banned_words[number], rows.schema)] = None
        uncited[:] = np.fromiter(map(tuple, names), object, len(names))

    def match(
        self, attributions: Attributions, matrix: TrueMatrix, counts: Counts, allowed: np.ndarray
    ) -> np.ndarray:
        """Return (rows, length) atom numbers: the best rule for each row of the attributions."""
        settings = self.settings
        drivers = Drivers(
            attributions.offsets,
            attributions.numbers,
            attributions.amounts,
            self.citations["cited"],
            self.citations["negated"],
            float(settings.driver_penalty),
            settings.idle_penalty,
            settings.idle_word_penalty,
            settings.dissent_penalty,
        )
        if len(counts.schema.kinds) > settings.columns and len(attributions.numbers):
            matrix = keep_strongest_columns(
                matrix, attributions.logit_drops, drivers.cited, allowed, settings.columns
            )
        return self.best_rules(matrix, counts, allowed, attributions.predictions, drivers)

    def best_rules(
        self,
        matrix: TrueMatrix,
        counts: Counts,
        allowed: np.ndarray,
        predictions: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray:
        expected_shape = len(matrix), counts.task.n_outputs
        if predictions.shape != expected_shape or not np.isfinite(predictions).all():
            raise InputError(
                f"The backbone must predict {counts.task.n_outputs} finite number(s) for each row, "
                "but did not. Check the rows for extreme values, or use backbone='auto'."
            )
        return self._best_rules(matrix, counts, self._costs(allowed), predictions, drivers)

    def _costs(self, allowed: np.ndarray) -> np.ndarray:
        return np.where(allowed, self.arrays["costs"], np.inf)

    def consequents(self, rules: np.ndarray, sums: np.ndarray, counts: Counts) -> np.ndarray:
        return counted_consequents(sums, counts.task)

    def to(self, device: str) -> Self:
        return replace(self, backbone=self.backbone.to(device))

    def _numbers(self) -> dict[str, float]:
        """Return the fields that a subclass adds."""
        return {}

    def save(self, folder: Path) -> None:
        description = {
            "guide": self.backbone.name,
            "settings": asdict(self.settings),
            "banned_columns": self.banned_columns,
            "banned_words": self.banned_words,
        }
        write_json(folder / "search.json", description | self._numbers())
        save_file(self.arrays | self.citations, folder / "search.safetensors")
        self.backbone.save(folder)

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        saved, arrays = files.json("search.json"), files.arrays("search.safetensors")
        citations = {name: arrays.pop(name) for name in arrays.keys() & {"cited", "negated"}}
        backbone = load_backbone(saved.pop("guide"), files)
        settings = SearchSettings(**saved.pop("settings"))
        bans = tuple(saved.pop("banned_columns")), tuple(saved.pop("banned_words"))
        return cls(backbone, settings, arrays, citations, *bans, **saved)


@dataclass(frozen=True, eq=False)
class BookChooser(CountedChooser):
    """Chooses among the rules of a `RuleBook`. Its arrays include those of a `BookIndex`."""

    name: ClassVar[str] = "book"
    # `calibration.py` fits these two.
    sharpness: float = 1.0  # the power to which a rule's odds of its class are raised
    offset: float = 0.0  # added to the backbone's amounts, in standard deviations

    @cached_property
    def _index(self) -> BookIndex:
        return BookIndex(*(self.arrays[name] for name in BookIndex._fields))

    def _best_rules(
        self,
        matrix: TrueMatrix,
        counts: RuleBook,
        costs: np.ndarray,
        predictions: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray:
        assert drivers is not None
        return best_in_book(self._index, costs, matrix, predictions + self.offset, drivers)

    def consequents(self, rules: np.ndarray, sums: np.ndarray, counts: Counts) -> np.ndarray:
        return sharpened(counted_consequents(sums, counts.task), self.sharpness, counts.task)

    def contrasts(
        self, matrix: TrueMatrix, counts: RuleBook, allowed: np.ndarray, predicted: np.ndarray
    ) -> Explanations:
        rules = contrasts_in_book(counts, matrix, self._costs(allowed), predicted)
        return Explanations.of(counts, rules, self.consequents)

    def _numbers(self) -> dict[str, float]:
        return {"sharpness": self.sharpness, "offset": self.offset}


def sharpened(probabilities: np.ndarray, sharpness: float, task: Task) -> np.ndarray:
    """Move probabilities away from the point where the decision turns, or towards it if below 1.

    This is temperature scaling. It keeps every decision, and the order of a rule's classes.
    """
    if sharpness == 1 or isinstance(task, Regression):
        return probabilities
    factors = task.decision_factors
    moved = task.consequents((probabilities * factors) ** sharpness / factors)
    crossed = task.decide(moved) != task.decide(probabilities)  # by rounding, right at that point
    return np.where(crossed[:, None], probabilities, moved)


def cited_sources(pool: Pool, sources: Sequence[Source]) -> np.ndarray:
    """Return (atoms, 2 or more) source numbers: each atom's column, words and phrase, then -1s.

    A column or word that the backbone does not read has the number `len(sources)`.
    """
    numbers = {source: number for number, source in enumerate(sources)}
    longest = max([1, *(len(atom.words) for atom in pool.atoms)])
    cited = np.full((len(pool), 2 + longest), -1)
    for number, atom in enumerate(pool.atoms, start=1):
        indices = [numbers.get((atom.column, word), len(sources)) for word in (None, *atom.words)]
        if len(atom.words) > 1 and (atom.column, atom.value) in numbers:
            indices.append(numbers[atom.column, atom.value])
        cited[number, : len(indices)] = indices
    return cited


def negated_atoms(pool: Pool) -> np.ndarray:
    """Return (atoms, 2): the single words that would mislead in a row with a negated phrase.

    They are `bad` and `not` for "not bad", `good` and `very` for "not very good", and else NULLs.
    """
    negated = np.full((len(pool), 2), NULL)
    for atom, number in pool.numbers.items():
        if atom.op == "contains" and len(atom.words) > 1 and atom.words[0] in NEGATIONS:
            lone = (Atom(atom.column, atom.op, atom.words[end]) for end in (-1, -2))
            negated[number] = [pool.numbers.get(word, NULL) for word in lone]
    return negated


def uncited_names(
    attributions: Attributions, cited: np.ndarray, sources: Sequence[Source], counts: Counts
) -> np.ndarray:
    """Return a tuple for each row: the uncited names that turn its decision, strongest first.

    `cited` holds, for each row, the numbers of the sources that its rule cites.
    """
    uncited = np.empty(len(cited), object)
    uncited.fill(())
    if not len(indices := attributions.turns.nonzero()[0]):
        return uncited
    rows = attributions.offsets.searchsorted(indices, side="right") - 1
    outside = (cited[rows] != attributions.numbers[indices, None]).all(axis=1)
    rows, indices = rows[outside], indices[outside]
    numbers = attributions.numbers[indices]
    order = np.lexsort((numbers, -np.abs(attributions.amounts[indices]), rows))
    several = len(counts.schema.kinds) > 1  # a table's only column is not worth listing
    for row, number in zip(rows[order].tolist(), numbers[order].tolist(), strict=True):
        column, word = sources[number]
        listed = " " not in word if word else several
        name = word_name(word, counts.schema) if word else column
        if listed and name not in uncited[row]:
            uncited[row] += (name,)
    return uncited
