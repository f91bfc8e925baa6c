"""Finding many words and phrases in a column of texts at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from selor.data.ragged import Ragged, offsets_of
from selor.data.words import Words


@dataclass(frozen=True, eq=False)
class Phrases:
    """A tree of words. Its first nodes are those of `vocabulary`, and a step leads to another."""

    vocabulary: pd.Index
    steps: pd.Index  # a node times the number of words, plus the next word
    ending: np.ndarray  # (nodes + 1,) the phrase that ends in each node, or -1
    inner: np.ndarray  # (nodes + 1,) whether any step starts from it

    @classmethod
    def of(cls, phrases: Sequence[str]) -> Self:
        """Each is one word, or several with a space between them."""
        split = [phrase.split(" ") for phrase in phrases]
        words = list(dict.fromkeys(word for phrase in split for word in phrase))
        numbers, size = {word: number for number, word in enumerate(words)}, len(words)
        steps: dict[int, int] = {}
        ends = []
        for first, *rest in split:
            node = numbers[first]
            for word in rest:
                node = steps.setdefault(node * size + numbers[word], size + len(steps))
            ends.append(node)
        ending = np.full(size + len(steps) + 1, -1)  # the last stands for no node
        ending[ends] = np.arange(len(ends))
        inner = np.isin(np.arange(len(ending)), [step // size for step in steps])
        index = pd.Index(list(steps), dtype=np.int64)
        index.get_indexer(index[:1])  # pandas builds its table on first use, unsafely in threads
        return cls(pd.Index(words, dtype=object), index, ending, inner)

    def found_in(self, words: Words) -> Ragged:
        """For each text, the numbers of its phrases: the lone words in order, then longer ones."""
        numbers, size = self.vocabulary.get_indexer(words.vocabulary), len(self.vocabulary)
        if not len(self.steps):
            return words.texts.renumber(self.ending[numbers])
        ids, rows = numbers[words.texts.ids], words.texts.rows
        following = np.append(np.where(rows[1:] == rows[:-1], ids[1:], -1), -1)
        places, nodes, negated = np.arange(len(ids)), ids, words.negations()
        owners, found = [rows[:0]], [ids[:0]]
        while len(places):
            ended = np.flatnonzero(self.ending[nodes] >= 0)
            owners.append(rows[places[ended]])
            found.append(self.ending[nodes[ended]])
            stopped = negated & words.ends[places]
            going = np.flatnonzero(self.inner[nodes] & (following[places] >= 0) & ~stopped)
            places = places[going]
            steps = self.steps.get_indexer(pd.Index(nodes[going] * size + following[places]))
            places, nodes = places[steps >= 0] + 1, steps[steps >= 0] + size
            negated = negated[going][steps >= 0]
        owner = np.concatenate(owners)
        lengths = np.bincount(owner, minlength=len(words.texts))
        in_order = np.concatenate(found)[np.argsort(owner, kind="stable")]
        return Ragged(in_order.astype(np.int32), offsets_of(lengths))
