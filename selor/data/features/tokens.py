"""Texts as the tokens of a Hugging Face encoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from selor.data.ragged import Ragged
from selor.data.rows import Rows
from selor.errors import InputError, import_extra
from selor.io.files import PathLike


def load_pretrained(auto_class: str, source: PathLike, **options: Any) -> Any:
    """A part of a Hugging Face model, from its name or folder."""
    transformers = import_extra("transformers", "transformers")
    try:
        load = getattr(transformers, auto_class).from_pretrained
        return load(str(source), trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the Hugging Face model {str(source)!r}: {str(error).splitlines()[0]} "
            "Check the name and the network, or give a folder written by save_pretrained."
        ) from error


@dataclass(frozen=True)
class TokenEncoder:
    tokenizer: Any
    config: Any
    max_tokens: int

    @classmethod
    def load(cls, source: PathLike, max_tokens: int) -> Self:
        tokenizer = load_pretrained("AutoTokenizer", source)
        config = load_pretrained("AutoConfig", source)
        positions = getattr(config, "max_position_embeddings", max_tokens)
        if "roberta" in config.model_type or config.model_type in ("camembert", "mpnet"):
            positions -= config.pad_token_id + 1  # these count positions from the padding id
        return cls(tokenizer, config, min(max_tokens, tokenizer.model_max_length, positions))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.config.save_pretrained(folder)

    def segments(self, rows: Rows) -> list[list[str]]:
        """The first text column and, if there are more, the others joined: title and body."""
        columns = rows.schema.columns("text")
        first, *rest = (rows.frame[name].fillna("").tolist() for name in columns)
        return [first, [" ".join(parts) for parts in zip(*rest, strict=True)]] if rest else [first]

    def tokenize(self, rows: Rows, **options: Any) -> Any:
        return self.tokenizer(
            *self.segments(rows), truncation=True, max_length=self.max_tokens, **options
        )

    def transform(self, rows: Rows) -> tuple[Ragged, np.ndarray]:
        """Unpadded token ids, and the segment of each."""
        encoded = self.tokenize(rows, return_attention_mask=False, return_token_type_ids=True)
        segments = Ragged.from_lists(encoded["token_type_ids"]).ids.astype(np.int8)
        return Ragged.from_lists(encoded["input_ids"]), segments
