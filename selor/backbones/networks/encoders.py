"""Load Hugging Face models as text encoders, and probe each to learn how it must be run.

A fine-tuned encoder gives its first token's state as the text's embedding, and a frozen one the
mean over tokens. The first text column and the rest are the encoder's two segments, cut to its
limit. A model whose first token cannot see the rest, such as GPT-2, gives the mean over tokens. Of
T5 or BART only the encoder is used. One that padding disturbs, such as FNet, reads only texts of
one length together. One that is quantised, or reads no text, is refused by name. Loading may
download weights, but no downloaded code ever runs.
"""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from selor.backbones.networks.runtime import has_bfloat16
from selor.backbones.tokens import WITHOUT_KERNELS, TokenEncoder, as_input_error, load_pretrained
from selor.errors import import_extra
from selor.io.files import PathLike

FEWEST_TOKENS = 8  # a model that pools neighbouring tokens fails on very few
_ROUNDING = 5e-5  # of a state's length; rounding in 32 bits moves those of BERT-base by 2e-6


@dataclass(frozen=True)
class EncoderTraits:
    """How an encoder must be read. The defaults are BERT's."""

    size: int  # of a token's state
    has_decoder: bool = False  # if so, the decoder is dropped and the encoder kept
    first_sees_all: bool = True  # else the first token cannot stand for the text
    sees_padding: bool = False  # if so, only texts of one length can share a batch


def _differ(first: Tensor, second: Tensor) -> bool:
    return bool(((first - second).norm(dim=-1) > _ROUNDING * first.norm(dim=-1)).any())


@torch.no_grad()
def _probe(encoder: Any, tokens: TokenEncoder, has_decoder: bool) -> EncoderTraits:
    def states(ids: Tensor, length: int) -> Tensor:
        mask = (torch.arange(ids.shape[1]) < length).long().repeat(len(ids), 1)
        hidden = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        if hidden.shape[:-1] != ids.shape or not hidden[:, :length].isfinite().all():
            raise ValueError("it does not give each token a finite state")
        return hidden[:, :length]

    tokenizer = tokens.tokenizer
    ordinary = sorted({*tokenizer.get_vocab().values()} - {*tokenizer.all_special_ids})
    if len(ordinary) < 2:
        raise ValueError("its tokenizer knows no words, so its files may be missing")
    # The last ids may be additions to the tokenizer that the model has no vectors for.
    one, other = ordinary[len(ordinary) // 3], ordinary[2 * len(ordinary) // 3]

    def two_texts(length: int) -> Tensor:
        """Return the token ids of two texts that differ in their second half."""
        ids = torch.full((2, length), one)
        ids[1, length // 2 :] = other
        return ids

    longest = states(two_texts(tokens.max_tokens), tokens.max_tokens)
    if not _differ(longest[0], longest[1]):
        raise ValueError("it gives different texts the same states")
    short = two_texts(FEWEST_TOKENS)
    padded = functional.pad(short, (0, FEWEST_TOKENS))
    sees_padding = _differ(states(short, FEWEST_TOKENS), states(padded, FEWEST_TOKENS))
    first_sees_all = _differ(longest[0, 0], longest[1, 0])
    return EncoderTraits(longest.shape[-1], has_decoder, first_sees_all, sees_padding)


def _has_decoder(model: Any) -> bool:
    return "decoder_input_ids" in inspect.signature(model.forward).parameters


def load_encoder(
    source: PathLike, tokens: TokenEncoder, mixed_precision: bool
) -> tuple[Any, EncoderTraits]:
    """Load a pretrained model, or its encoder, and check that it turns tokens into states."""
    model = load_pretrained("AutoModel", source, dtype=torch.float32)
    has_decoder = _has_decoder(model)
    with as_input_error("encode texts with", source), torch.random.fork_rng([]):
        encoder = model.get_encoder() if has_decoder else model
        traits = _probe(encoder, tokens, has_decoder)
    if mixed_precision and (torch.cuda.is_available() or has_bfloat16("cpu")):
        ids = torch.zeros(1, FEWEST_TOKENS, dtype=torch.int64)
        with (
            as_input_error("use mixed_precision with", source),
            torch.autocast("cpu", torch.bfloat16),
        ):
            encoder(input_ids=ids, attention_mask=torch.ones_like(ids))
    return encoder, traits


def save_encoder(encoder: Any, source: PathLike, folder: PathLike) -> None:
    """Write the Hugging Face model of `source`, with the weights that its `encoder` has now."""
    model = load_pretrained("AutoModel", source, dtype=torch.float32)
    (model.get_encoder() if _has_decoder(model) else model).load_state_dict(encoder.state_dict())
    model.save_pretrained(folder)
    load_pretrained("AutoTokenizer", source).save_pretrained(folder)


def blank_encoder(tokens: TokenEncoder, traits: EncoderTraits) -> Any:
    """Build an untrained encoder, for saved weights to fill."""
    build = import_extra("transformers", "transformers").AutoModel.from_config
    model = build(tokens.config, dtype=torch.float32, **WITHOUT_KERNELS)
    return model.get_encoder() if traits.has_decoder else model
