"""SENN (Alvarez-Melis and Jaakkola 2018): training, and its concepts read as a rule."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from selor.data.rows import Rows
from selor.errors import InputError
from selor.logic.atom import Atom
from selor.logic.task import Classification
from selor.nn.backbones import Batch, apply
from selor.nn.base import Examples
from selor.nn.features.featuriser import Featuriser
from selor.nn.features.tokens import TokenEncoder
from selor.nn.runtime import device_of, seeded
from selor.nn.training import History, train

from .conditions import Cuts, cell_atoms, quartile_cuts, strongest, word_spans
from .interface import NO_SUPPORT, OK, Reason, Split, require_positive
from .senn_network import SennNetwork
from .training import Training, features_of


@dataclass(frozen=True)
class SennSettings:
    robustness: float = 1e-2  # lambda, the weight of the penalty
    concepts: int = 5  # the most in an explanation (C.4)
    tokens_at_once: int = 1024  # bounds the memory of fine-tuning; the batch stays the same

    def __post_init__(self) -> None:
        require_positive(self, "concepts", "tokens_at_once")
        if self.robustness < 0:
            raise InputError(f"SENN's robustness is {self.robustness}. Make it 0 or more.")


def _token_words(tokens: TokenEncoder, row: Rows) -> Iterator[tuple[int, str, str]]:
    """The place, column and word of each of one row's tokens that is part of a word."""
    encoded = tokens.tokenize(row, return_offsets_mapping=True)
    segments: list[list[tuple[int, int, str, str]]] = [[], []]
    shift = 0  # all columns but the first share a segment, joined by spaces
    for number, column in enumerate(row.schema.columns("text")):
        text = row.frame[column].fillna("").iloc[0]
        spans = word_spans(text)
        segments[min(number, 1)] += [(a + shift, b + shift, column, word) for a, b, word in spans]
        shift += len(text) + 1 if number else 0
    places = zip(encoded.sequence_ids(0), encoded["offset_mapping"][0], strict=True)
    for place, (segment, (start, end)) in enumerate(places):
        if segment is not None:
            words = segments[segment]
            found = bisect_right(words, start, key=lambda span: span[1])
            if found < len(words) and words[found][0] < end:
                yield place, words[found][2], words[found][3]


@dataclass(frozen=True)
class Senn:
    network: SennNetwork
    featuriser: Featuriser
    cuts: Cuts
    settings: SennSettings
    history: History

    def predict(self, split: Split) -> np.ndarray:
        network = self.network
        return apply(network, features_of(split), lambda batch, _: network(batch).softmax(dim=1))

    def explain(self, split: Split, row_numbers: np.ndarray) -> list[Reason]:
        return [self._explain_row(split, number) for number in row_numbers]

    @torch.no_grad()
    def _explain_row(self, split: Split, number: int) -> Reason:
        row = Rows(split.rows.frame.iloc[[number]], split.rows.schema)
        batch = Batch.of(features_of(split).take(np.array([number])), device_of(self.network))
        concepts = self.network.concepts(batch)
        parts = self.network.contributions(batch, concepts, concepts)
        prediction = int(parts.logits(batch).argmax())

        def support(part: Tensor) -> list[float]:
            # What a concept adds to all classes alike changes no probability.
            return (part[:, prediction] - part.mean(dim=1)).tolist()

        cells: dict[str, float] = defaultdict(float)
        for column, weight in zip(
            self.featuriser.table.columns, support(parts.table[0]), strict=True
        ):
            cells[column] += weight
        words: dict[tuple[str, str], float] = defaultdict(float)
        for term, weight in zip(batch.terms.tolist(), support(parts.terms), strict=True):
            column, members = self.featuriser.terms.terms[term]
            for word in members:
                words[column, word] += weight / len(members)
        if self.network.encoder and self.featuriser.tokens:
            weights = support(parts.tokens[0])
            for place, column, word in _token_words(self.featuriser.tokens, row):
                words[column, word] += weights[place]

        weighted = [(cell_atoms(c, row.frame[c].iloc[0], self.cuts), w) for c, w in cells.items()]
        weighted += [([Atom(c, "contains", word)], w) for (c, word), w in words.items()]
        rule = strongest(weighted, self.settings.concepts)
        return Reason(rule, prediction, OK if rule.atoms else NO_SUPPORT)


def fit_senn(
    task: Classification,
    training: Split,
    validation: Split | None,
    how: Training,
    settings: SennSettings,
) -> Senn:
    featuriser, device = how.featuriser, how.run.device
    with seeded(device, how.run.seed):
        network = SennNetwork(how.backbone(), featuriser, task.width)
    if not (network.encoder or len(featuriser.terms) or featuriser.table.columns):
        raise InputError("SENN has no concepts: no training column varies. Check the data set.")

    def summed_loss(examples: Examples, rows: np.ndarray) -> Tensor:
        batch, targets = examples.batch(rows, device)
        if not (network.training and settings.robustness):
            return functional.cross_entropy(network(batch), targets, reduction="sum")
        # One random class a row estimates the mean over classes, in one backward pass.
        logits, penalty = network.logits_and_penalty(batch, torch.randint_like(targets, task.width))
        errors = functional.cross_entropy(logits, targets, reduction="none")
        return (errors + settings.robustness * penalty).sum()

    def loss(examples: Examples, rows: np.ndarray) -> Tensor:
        step = len(rows)
        if network.encoder and network.training:
            longest = examples.features.tokens.lengths[rows].max(initial=1)
            step = max(1, settings.tokens_at_once // longest)
        # Each piece but the last hands in its gradient at once, which frees its graph.
        *pieces, last = np.split(rows, range(step, len(rows), step))
        total = torch.zeros((), device=device)
        for piece in pieces:
            value = summed_loss(examples, piece) / len(rows)
            value.backward()
            total += value.detach()
        return total + summed_loss(examples, last) / len(rows)

    learned = Examples(features_of(training), training.targets)
    held_out = Examples(features_of(validation), validation.targets) if validation else None
    history = train("senn", network, loss, learned, held_out, how.settings, how.run)
    return Senn(network, featuriser, quartile_cuts(training.rows), settings, history)
