"""The sizes of data sets and backbones, as far as they can be known before anything has run."""

import gzip
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from workflow.lib.dag.config import Config
from workflow.lib.datasets.sources import is_text, local_files

_SAMPLE_LINES = 2000
_ASSUMED_ROWS, _ASSUMED_WORDS = 50_000, 200  # of a data set that is still to be downloaded
_TABLE_FEATURES = 200
_TERMS_A_WORD = 0.2  # distinct words and pairs that occur twice, for each word of all texts
_TOKENS_A_WORD = 1.2
_BERT_BASE = {"num_hidden_layers": 12, "hidden_size": 768, "vocab_size": 30_522}


@dataclass(frozen=True)
class Data:
    train: float
    held_out: float  # rows of the validation split, and as many of the test split
    words: float  # in a row; 0 for a table

    @classmethod
    def of(cls, name: str, config: Config) -> Self:
        source = config["sources"][name]
        files, split = local_files(name, source, config["data_dir"]), source.get("split", {})
        declared = [file.get("rows", _ASSUMED_ROWS) for file in source.get("files", [])]
        measured = [_measure(path) for path in files or []]
        rows = [count for count, _ in measured] or declared
        words = (measured[0][1] if measured else _ASSUMED_WORDS) * is_text(source)
        if "held_out" not in split:
            aside = split.get("validation", 0.1) + split.get("test", 0.1)
            return cls(sum(rows) * (1 - aside), sum(rows) * aside / 2, words)
        is_whole = rows[0] >= 0.9 * declared[0]
        return cls(rows[0] * split.get("paper_train_share", 1) ** is_whole, rows[-1] / 2, words)

    def capped(self, rows: float | None) -> Self:
        cap = rows or self.train
        return replace(self, train=min(self.train, cap), held_out=min(self.held_out, cap))


def _measure(path: Path) -> tuple[float, float]:
    """Return a file's rows, and the words in each. A file that is no text gets assumed ones."""
    if path.name.removesuffix(".gz").endswith((".parquet", ".xlsx")):
        return _ASSUMED_ROWS, _ASSUMED_WORDS
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        first = list(islice(file, _SAMPLE_LINES))
        rows = len(first) + sum(1 for _ in file)
    return max(1, rows), sum(len(line.split()) for line in first) / max(1, len(first))


@dataclass(frozen=True)
class Network:
    """A backbone. Each weight that is `multiplied` costs two operations for each token or row."""

    size: int  # of its embedding
    stored: float  # weights
    learned: float
    multiplied: float  # by the part that learns
    frozen: float = 0  # weights that a frozen encoder multiplies by
    tokens: float = 1  # in a row

    @classmethod
    def of(cls, backbone: dict[str, Any], data: Data, tuning: bool = False) -> Self:
        """With `tuning`, describe a frozen encoder as it is while it is fine-tuned first."""
        size = backbone.get("hidden", 64)
        if "encoder" not in backbone:
            if data.words:
                terms = min(backbone.get("terms", 100_000), _TERMS_A_WORD * data.train * data.words)
                return cls(size, terms * size, terms * size, 2 * data.words * size)
            weights = size * (_TABLE_FEATURES + 2 * size)
            return cls(size, weights, weights, weights)
        shape = _BERT_BASE | _encoder_shape(backbone["encoder"])
        width = shape["hidden_size"]
        layers = 12 * shape["num_hidden_layers"] * width**2
        stored = layers + shape["vocab_size"] * width
        tokens = min(backbone.get("max_tokens", 512) * 0.9, _TOKENS_A_WORD * data.words + 2)
        if tuning or not backbone.get("frozen"):
            return cls(width, stored, stored, layers * tokens, tokens=tokens)
        dense = size * (width + 2 * size)
        return cls(size, stored, dense, dense, layers * tokens, tokens)


def _encoder_shape(name: str) -> dict[str, int]:
    """Read an encoder's config from its folder or the local cache, without any download."""
    path: Any = Path(name, "config.json").expanduser()
    with suppress(ImportError, OSError, TypeError, ValueError):
        if not path.exists():
            from huggingface_hub import try_to_load_from_cache

            path = try_to_load_from_cache(name, "config.json")
        shape = json.loads(Path(path).read_text(encoding="utf-8"))
        return {key: shape[key] for key in _BERT_BASE if key in shape}
    return {}
