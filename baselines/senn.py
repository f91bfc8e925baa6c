"""SENN (Alvarez-Melis and Jaakkola 2018): training, and its concepts read as a rule.

A row x has concepts h(x), and a network gives each a relevance θ(x). The logits are f(x) = Σ θ(x)ᵢ
h(x)ᵢ, without a bias. The loss is cross-entropy + λ ‖∇f - θᵀJₕ‖, where Jₕ is the concepts'
Jacobian. This penalty asks θ to change slowly from row to row.

λ is 0.01, as in its authors' code, and an explanation has at most five concepts (C.4). On a large
GPU, raise `senn.tokens_at_once`, the size of the pieces in which an encoder takes a batch.

- `mlp`. Concepts h: the backbone's input features. Relevance θ (our choice): a linear layer on the
  row's embedding.
- `bag`, frozen encoder. Concepts h: the TF-IDF weights of words and pairs (our choice). Relevance θ
  (our choice): a term's own vector times a linear map of the row's embedding.
- fine-tuned encoder. Concepts h: the token embeddings. Relevance θ (our choice): a linear layer on
  the token's state plus the row's, times a vector for the class, over the number of tokens.

Our other choices:

- The penalty is a row's Euclidean norm, averaged over classes. Each step draws one class for each
  row, so its cost does not grow with the number of classes.
- A frozen encoder's output does not depend on the terms' weights, so the penalty leaves them
  unconstrained. On text alone, that SENN has no robustness loss.
- An explanation ranks concepts by θᵢhᵢ for the predicted class, less its mean over classes. The
  features of a column are added up, as are the tokens of a word. A pair gives half to each of its
  words. Punctuation and special tokens count towards the logits, but are never cited.

A fine-tuned encoder must take token vectors as input, have a second derivative, and come with a
tokenizer that gives each token's place in the text. One that does not is refused by name.

The original SENN:

C.2 says that the paper's SENN follows the original implementation, whose θ is far smaller than a
backbone. `senn_original` is that form, and the workflow runs it on tables only. It differs from
`senn` in two settings. Either method takes either value of each, which shows what each difference
does.

- `theta`. `senn`: `backbone`: as above. `senn_original`: `small`: a tanh network with hidden sizes
  10, 10 and 5. One constant concept serves as a bias, and two classes share one logit.
- `penalty`. `senn`: `logit`: as above, a norm for each row. `senn_original`: `probability`: ‖∇p -
  θ‖ for a class's probability p, as one norm over the whole batch.

Our choices: in the second penalty, θ is that of the drawn class less the mean of the other
classes'. For two classes this is the θ of the one logit. The constant concept is never cited. If a
table has a text column, its words are concepts too, but θ and the penalty read the other cells
alone.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from selor.backbones.features import Featuriser
from selor.backbones.networks.base_model import Examples
from selor.backbones.networks.batch import Batch, apply, rows_at_once
from selor.backbones.networks.runtime import device_of, seeded
from selor.backbones.networks.training import History, require_choices
from selor.backbones.tokens import TokenEncoder, as_input_error
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.atom import Atom
from selor.rules.task import Classification

from .conditions import Cuts, cell_atoms, quartile_cuts, strongest
from .interface import NO_SUPPORT, OK, Reason, Split, require_positive
from .recipe import Recipe, features_of
from .senn_network import SennNetwork, SmallBackbone


@dataclass(frozen=True)
class SennSettings:
    robustness: float = 1e-2  # lambda, the weight of the penalty
    concepts: int = 5  # the most in an explanation (C.4)
    tokens_at_once: int = 1024  # bounds the memory of fine-tuning; the batch stays the same
    # The second option of each is the original SENN's. None means the first in `fit_senn`, and
    # the second in `fit_senn_original`.
    theta: Literal["backbone", "small"] | None = None
    penalty: Literal["logit", "probability"] | None = None

    def __post_init__(self) -> None:
        require_positive(self, "concepts", "tokens_at_once")
        require_choices(
            self, theta=(None, "backbone", "small"), penalty=(None, "logit", "probability")
        )
        if self.robustness < 0:
            raise InputError(f"SENN's robustness is {self.robustness}. Make it 0 or more.")


def _token_words(tokens: TokenEncoder, row: Rows) -> Iterator[tuple[int, str, str]]:
    """Yield the position, column and word of each token of one row that is part of a word."""
    encoded = tokens.tokenize(row, return_offsets_mapping=True)
    segments: list[list[tuple[int, int, str, str]]] = [[], []]
    shift = 0  # all columns but the first share a segment, joined by spaces
    for number, column in enumerate(row.schema.columns("text")):
        text = row.frame[column].fillna("").iloc[0]
        spans = row.schema.by_name[column].splitter.word_spans(text)
        segments[min(number, 1)] += [(a + shift, b + shift, column, word) for a, b, word in spans]
        shift += len(text) + 1 if number else 0
    token_spans = zip(encoded.sequence_ids(0), encoded["offset_mapping"][0], strict=True)
    for position, (segment, (start, end)) in enumerate(token_spans):
        if segment is not None:
            words = segments[segment]
            index = bisect_right(words, start, key=lambda span: span[1])
            if index < len(words) and words[index][0] < end:
                yield position, words[index][2], words[index][3]


def _net_contributions(contributions: Tensor, predicted: Tensor) -> list[Any]:
    """Return each concept's contribution to the predicted class, minus its mean over classes."""
    chosen = contributions.gather(-1, predicted.expand(*contributions.shape[:-1], 1))[..., 0]
    return (chosen - contributions.mean(dim=-1)).tolist()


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
        numbers = np.asarray(row_numbers, np.int64)
        reasons: dict[int, Reason] = {}
        features = features_of(split).take(numbers)
        for indices in features.batches(rows_at_once(features)):
            rows = Rows(split.rows.frame.iloc[numbers[indices]], split.rows.schema)
            batch = Batch.of(features.take(indices), device_of(self.network))
            reasons |= dict(zip(indices.tolist(), self._explain_batch(rows, batch), strict=True))
        return [reasons[index] for index in range(len(numbers))]

    @torch.no_grad()
    def _explain_batch(self, rows: Rows, batch: Batch) -> Iterator[Reason]:
        concepts = self.network.concepts(batch)
        contributions = self.network.contributions(batch, concepts, concepts)
        predictions = contributions.logits(batch).argmax(dim=1)
        table = _net_contributions(contributions.table, predictions[:, None, None])
        tokens = _net_contributions(contributions.tokens, predictions[:, None, None])
        terms = _net_contributions(contributions.terms, predictions[batch.term_rows, None])
        term_ids, offsets = batch.terms.tolist(), batch.term_offsets.tolist()
        columns, records = self.featuriser.table.columns, rows.frame.to_dict("list")

        for row, prediction in enumerate(predictions.tolist()):
            cells: dict[str, float] = defaultdict(float)
            for column, weight in zip(columns, table[row], strict=True):
                cells[column] += weight
            words: dict[tuple[str, str], float] = defaultdict(float)
            for index in range(offsets[row], offsets[row + 1]):
                column, members = self.featuriser.terms.terms[term_ids[index]]
                for word in members:
                    words[column, word] += terms[index] / len(members)
            if self.network.encoder and self.featuriser.tokens:
                alone = Rows(rows.frame.iloc[[row]], rows.schema)
                for index, column, word in _token_words(self.featuriser.tokens, alone):
                    words[column, word] += tokens[row][index]

            weighted = [
                (cell_atoms(c, records[c][row], self.cuts), w) for c, w in cells.items() if w > 0
            ]
            weighted += [
                ([Atom(c, "contains", word)], w) for (c, word), w in words.items() if w > 0
            ]
            rule = strongest(weighted, self.settings.concepts)
            yield Reason(rule, prediction, OK if rule.atoms else NO_SUPPORT)


def _require_table(featuriser: Featuriser) -> None:
    if featuriser.tokens or not featuriser.table.columns:
        raise InputError(
            "The original SENN's network and penalty are for tables: they need cells that vary, "
            "and take no encoder. Use the method 'senn', with its own theta and penalty."
        )


def _checked_network(classes: int, training: Split, how: Recipe) -> SennNetwork:
    """Build the network and try one step, as SENN needs more of an encoder than others do."""
    assert how.featuriser.tokens is not None
    backbone = how.backbone()
    batch = Batch.of(features_of(training).take(np.arange(1)), device_of(backbone))
    first = Rows(training.rows.frame[:1], training.rows.schema)
    fix = "Choose one that takes token vectors, has second derivatives and gives token offsets."
    with as_input_error("train SENN on", how.pretrained, fix):
        network = SennNetwork(backbone, how.featuriser, classes)
        list(_token_words(how.featuriser.tokens, first))
        network.logits_and_penalty(batch, torch.zeros(1, dtype=torch.int64))[1].sum().backward()
    network.zero_grad()
    return network


def fit_senn(
    task: Classification,
    training: Split,
    validation: Split | None,
    how: Recipe,
    settings: SennSettings,
) -> Senn:
    featuriser, device = how.featuriser, how.execution.device
    small, by_batch = settings.theta == "small", settings.penalty == "probability"
    if small or by_batch:
        _require_table(featuriser)
    fine_tuned = featuriser.tokens and not featuriser.settings.frozen
    if not (fine_tuned or len(featuriser.terms) or featuriser.table.columns):
        raise InputError("SENN has no concepts: no training column varies. Check the data set.")
    with seeded(device, how.execution.seed):
        if fine_tuned:
            network = _checked_network(task.n_outputs, training, how)
        else:
            backbone = SmallBackbone(len(featuriser.table.columns)) if small else how.backbone()
            network = SennNetwork(backbone, featuriser, task.n_outputs)
    penalised = network.logits_and_batch_penalty if by_batch else network.logits_and_penalty

    def summed_loss(examples: Examples, rows: np.ndarray) -> Tensor:
        batch, targets = examples.batch(rows, device)
        if not (network.training and settings.robustness):
            return functional.cross_entropy(network(batch), targets, reduction="sum")
        # One random class a row estimates the mean over classes, in one backward pass.
        logits, penalty = penalised(batch, torch.randint_like(targets, task.n_outputs))
        errors = functional.cross_entropy(logits, targets, reduction="none")
        return (errors + settings.robustness * penalty).sum()

    def loss(examples: Examples, rows: np.ndarray) -> Tensor:
        step = len(rows)
        if network.encoder and network.training:
            longest = examples.features.tokens.lengths[rows].max(initial=1)
            step = max(1, settings.tokens_at_once // longest)
        # Each piece but the last is backpropagated immediately, which frees its graph.
        *pieces, last = np.split(rows, range(step, len(rows), step))
        total = torch.zeros((), device=device)
        for piece in pieces:
            value = summed_loss(examples, piece) / len(rows)
            value.backward()
            total += value.detach()
        return total + summed_loss(examples, last) / len(rows)

    learned = Examples(features_of(training), training.targets)
    held_out = Examples(features_of(validation), validation.targets) if validation else None
    history = how.train("senn", network, loss, learned, held_out)
    return Senn(network, featuriser, quartile_cuts(training.rows), settings, history)


def fit_senn_original(
    task: Classification,
    training: Split,
    validation: Split | None,
    how: Recipe,
    settings: SennSettings,
) -> Senn:
    """Fit SENN as its authors built it for tables. The recipe's `network` is not used."""
    original = replace(
        settings, theta=settings.theta or "small", penalty=settings.penalty or "probability"
    )
    return fit_senn(task, training, validation, how, original)
