"""Hugging Face models as text encoders. How to read one is found out by trying it."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from selor.data.features.tokens import TokenEncoder, load_pretrained
from selor.errors import InputError, import_extra
from selor.io.files import PathLike

_PROBED_TOKENS = 8
_ROUNDING = 1e-5  # of a state in 32 bits, as a share of the largest


@dataclass(frozen=True)
class EncoderTraits:
    """The defaults are BERT's, and those of a saved backbone that states none."""

    size: int  # of a token's state
    has_decoder: bool = False  # it is dropped, and the encoder kept
    causal: bool = False  # the first token sees no other, so it cannot stand for the text
    sees_padding: bool = False  # only texts of one length can run together


@contextmanager
def refusing(source: object, failure: str) -> Iterator[None]:
    """Turn whatever a trial of the model raises into a refusal that names it."""
    try:
        yield
    except Exception as error:  # each family of models fails in its own way
        said = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"The Hugging Face model {str(source)!r} {failure} ({type(error).__name__}: {said}). "
            "Choose another text model, such as google-bert/bert-base-uncased."
        ) from error


def _differ(first: Tensor, second: Tensor) -> bool:
    return bool((first - second).abs().max() > _ROUNDING * first.abs().max())


@torch.no_grad()
def _probe(encoder: Any, tokens: TokenEncoder, has_decoder: bool) -> EncoderTraits:
    def states(ids: Tensor, length: int) -> Tensor:
        mask = (torch.arange(ids.shape[1]) < length).long().repeat(len(ids), 1)
        found = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        if found.shape[:-1] != ids.shape or not found[:, :length].isfinite().all():
            raise ValueError("it does not give each token a finite state")
        return found[:, :length]

    tokenizer, length = tokens.tokenizer, min(_PROBED_TOKENS, tokens.max_tokens // 2)
    ordinary = sorted({*tokenizer.get_vocab().values()} - {*tokenizer.all_special_ids})
    if len(ordinary) < 2:
        raise ValueError("its tokenizer knows no words, so its files may be missing")
    # The last ids may be additions to the tokenizer that the model has no vectors for.
    drawn = np.random.default_rng(0).choice(ordinary[: 1 + len(ordinary) // 2], (2, 2 * length))
    ids = torch.from_numpy(drawn)
    ids[1, 0] = ids[0, 0]
    alone, padded = states(ids[:, :length], length), states(ids, length)
    if not _differ(alone[0], alone[1]):
        raise ValueError("it gives different texts the same states")
    for extreme in (tokens.tokenizer.num_special_tokens_to_add() or 1, tokens.max_tokens):
        states(ids[:1, :1].repeat(1, extreme), extreme)
    causal = not _differ(alone[0, 0], alone[1, 0])
    return EncoderTraits(alone.shape[-1], has_decoder, causal, _differ(alone, padded))


def load_encoder(source: PathLike, tokens: TokenEncoder) -> tuple[Any, EncoderTraits]:
    """The pretrained model, or its encoder, if it can turn the `tokens` of a text into states."""
    model = load_pretrained("AutoModel", source, dtype=torch.float32)
    has_decoder = "decoder_input_ids" in inspect.signature(model.forward).parameters
    with refusing(source, "cannot encode texts"), torch.random.fork_rng([]):
        encoder = model.get_encoder() if has_decoder else model
        return encoder, _probe(encoder, tokens, has_decoder)


def blank_encoder(tokens: TokenEncoder, traits: EncoderTraits) -> Any:
    """An encoder for saved weights to fill."""
    build = import_extra("transformers", "transformers").AutoModel.from_config
    model = build(tokens.config, dtype=torch.float32, attn_implementation=None)
    return model.get_encoder() if traits.has_decoder else model
