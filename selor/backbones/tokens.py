"""Load Hugging Face models without running downloaded code, and tokenize texts for them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from selor.data.arrays import Ragged
from selor.data.rows import Rows
from selor.errors import InputError, import_extra
from selor.io.files import PathLike

# These model families count their positions from the padding id.
_LIKE_ROBERTA = re.compile(
    "roberta|camembert|data2vec-text|^esm$|^ibert|longformer|luke|mpnet|xmod"
)
# On a GPU these families download compiled code when built, and that cannot be turned off.
_DOWNLOADS_CODE = ("mra", "rwkv", "yoso")
# A model's config can name a Hub kernel for either option. Only eager experts run in 64 bits.
WITHOUT_KERNELS: dict[str, Any] = {"attn_implementation": None, "experts_implementation": "eager"}
_DEFAULT_FIX = "Choose another text model, such as google-bert/bert-base-uncased."


@contextmanager
def as_input_error(action: str, source: object, fix: str = _DEFAULT_FIX) -> Iterator[None]:
    """Turn any error in the block into an `InputError` that names the model."""
    try:
        yield
    except Exception as error:  # each family of models fails in its own way
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot {action} the Hugging Face model {str(source)!r}: {reason}. {fix}"
        ) from error


def _refuse_code_downloads(source: PathLike) -> None:
    import torch

    config = load_pretrained("AutoConfig", source)
    with as_input_error("use", source):
        if config.model_type in _DOWNLOADS_CODE and torch.cuda.is_available():
            raise ValueError("it downloads code to run on a GPU")
        if getattr(config, "quantization_config", None):
            raise ValueError("it is quantised")


def load_pretrained(auto_class: str, source: PathLike, **options: Any) -> Any:
    """Load a Hugging Face model, config or tokenizer by name or folder. No downloaded code runs."""
    transformers = import_extra("transformers", "transformers")
    if auto_class == "AutoModel":
        _refuse_code_downloads(source)
        options |= WITHOUT_KERNELS | {"use_kernels": False}  # or GPU kernels come from the Hub
    fix = "Check the text model's name and the network, or give a folder from save_pretrained."
    with as_input_error("load", source, fix):
        load = getattr(transformers, auto_class).from_pretrained
        return load(str(source), trust_remote_code=False, **options)


@dataclass(frozen=True)
class TokenEncoder:
    tokenizer: Any
    config: Any
    max_tokens: int

    @classmethod
    def load(cls, source: PathLike, max_tokens: int) -> Self:
        tokenizer = load_pretrained("AutoTokenizer", source)
        config = load_pretrained("AutoConfig", source)
        positions = getattr(config, "max_position_embeddings", None) or 0
        if positions <= 0:  # the model has no limit
            positions = max_tokens
        elif _LIKE_ROBERTA.search(config.model_type):
            positions -= config.pad_token_id + 1
        return cls(tokenizer, config, min(max_tokens, tokenizer.model_max_length, positions))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.config.save_pretrained(folder)

    def segments(self, rows: Rows) -> list[list[str]]:
        """Return the first text column and any others joined, such as a title and a body."""
        columns = rows.schema.columns("text")
        first, *rest = (rows.frame[name].fillna("").tolist() for name in columns)
        return [first, [" ".join(texts) for texts in zip(*rest, strict=True)]] if rest else [first]

    def tokenize(self, rows: Rows, **options: Any) -> Any:
        # A text that holds "<s>" or "[SEP]" means those characters, not the tokenizer's marks.
        options["split_special_tokens"] = True
        return self.tokenizer(
            *self.segments(rows), truncation=True, max_length=self.max_tokens, **options
        )

    def transform(self, rows: Rows) -> tuple[Ragged, np.ndarray]:
        """Return the unpadded token ids, and the segment of each."""
        encoded = self.tokenize(rows, return_attention_mask=False, return_token_type_ids=True)
        # A tokenizer that adds no special tokens, as GPT-2's, leaves nothing of an empty text.
        empty = [self.tokenizer.eos_token_id or 0]
        segments = Ragged.from_lists([ids or [0] for ids in encoded["token_type_ids"]])
        tokens = Ragged.from_lists([ids or empty for ids in encoded["input_ids"]])
        return tokens, segments.ids.astype(np.int8)
