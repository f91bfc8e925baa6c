"""Turn rows into the arrays that backbones read: a dense table, TF-IDF terms and tokens."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
from safetensors.numpy import load_file, save_file

from selor.backbones.terms import TermEncoder
from selor.backbones.tokens import TokenEncoder
from selor.columns.kinds import ORDERED_KINDS, on_number_line
from selor.data.arrays import Ragged
from selor.data.rows import Cells, Rows, category_codes
from selor.errors import InputError, suggest
from selor.io.files import PathLike, SavedFiles, write_json

Scaling = Literal["maximum", "standard", "piecewise"]

_PIECES = 16
_MAX_CATEGORIES = 256
_MAX_SCALED = 100.0  # scaled numbers are clipped, so that an outlier cannot overflow the network
_BATCHES_SORTED_TOGETHER = 50


def _fit_numbers(values: np.ndarray, scaling: Scaling) -> dict[str, Any]:
    """Fit a numeric column's scaling: feature `i` is (value - shift[i]) / scale[i], clipped."""
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return {"shift": [], "scale": [], "clip": [0, 1]}
    bounds = [-_MAX_SCALED, _MAX_SCALED]
    if scaling == "maximum":
        return {"shift": [0], "scale": [np.abs(values).max()], "clip": bounds}
    if scaling == "standard":
        return {"shift": [values.mean()], "scale": [values.std()], "clip": bounds}
    # Half the knots follow the distinct values, or a mostly-zero column would get one piece.
    levels = np.linspace(0, 1, _PIECES + 1)
    knots = np.unique(
        [np.quantile(sample, levels, method="nearest") for sample in (values, np.unique(values))]
    )
    return {"shift": knots[:-1].tolist(), "scale": np.diff(knots).tolist(), "clip": [0, 1]}


def _encode(cells: Cells, code: dict[str, Any]) -> Iterator[np.ndarray]:
    """Yield a column's blocks of features. Each is (features, rows), which NumPy fills fastest."""
    if "categories" in code:
        codes, values = cells.coded
        known = category_codes(code["categories"])
        indices = np.array([known.get(value, -1) for value in values] + [-1])[codes]
        yield indices == np.arange(len(known))[:, None]
    else:
        shift, scale = (np.array(code[name])[:, None] for name in ("shift", "scale"))
        scaled = ((cells.line - shift) / scale).clip(*code["clip"])
        scaled[:, np.isnan(cells.line)] = 0
        yield scaled
    if code["missing"]:
        yield ~cells.present[None]


@dataclass(frozen=True)
class TableEncoder:
    codes: dict[str, dict[str, Any]]  # by column

    @classmethod
    def fit(cls, rows: Rows, scaling: Scaling) -> Self:
        if scaling not in get_args(Scaling):
            raise InputError(f"{scaling!r} is not a scaling. {suggest(scaling, get_args(Scaling))}")
        codes = {}
        for name in rows.schema.columns(*ORDERED_KINDS, "category"):
            cells = rows.frame[name]
            if rows.schema.kinds[name] == "category":
                code = {"categories": rows.category_counts(name).index[:_MAX_CATEGORIES].tolist()}
            else:
                code = _fit_numbers(on_number_line(cells), scaling)
            codes[name] = code | {"missing": bool(cells.isna().any())}
        return cls(codes)

    @cached_property
    def columns(self) -> list[str]:
        """The column behind each feature."""
        return [
            name
            for name, code in self.codes.items()
            for _ in range(
                len(code["shift" if "shift" in code else "categories"]) + code["missing"]
            )
        ]

    def transform(self, rows: Rows) -> np.ndarray:
        features, start = np.empty((len(self.columns), len(rows)), np.float32), 0
        for name, code in self.codes.items():
            for block in _encode(rows.cells[name], code):
                features[start : start + len(block)] = block
                start += len(block)
        return features.T.copy()


@dataclass(frozen=True)
class FeatureSettings:
    numbers: Scaling = "piecewise"
    terms: int = 100_000
    max_tokens: int = 512
    frozen: bool = False
    fine_tuned: bool = False  # the frozen encoder was fine-tuned before it was frozen
    segments: bool = True  # whether the encoder is told which tokens are of the first text


@dataclass(frozen=True)
class Features:
    """The encoded rows. Arrays that a backbone does not use are empty."""

    table: np.ndarray  # (rows, features)
    terms: Ragged
    weights: np.ndarray  # one for each term id
    tokens: Ragged
    segments: np.ndarray  # one for each token id
    embeddings: np.ndarray  # (rows, size), a frozen encoder's cached output

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: np.ndarray) -> Self:
        terms, term_offsets = self.terms.locate(rows)
        tokens, token_offsets = self.tokens.locate(rows)
        return type(self)(
            self.table[rows],
            Ragged(self.terms.ids[terms], term_offsets),
            self.weights[terms],
            Ragged(self.tokens.ids[tokens], token_offsets),
            self.segments[tokens],
            self.embeddings[rows],
        )

    def token_keys(self) -> list[bytes]:
        """Return a cache key for each row, made of its token ids and segments."""
        pairs = np.column_stack([self.tokens.ids, self.segments]).astype(np.int64)
        return [pairs[start:end].tobytes() for start, end in pairwise(self.tokens.offsets)]

    def batches(
        self, size: int, rng: np.random.Generator | None = None, group_by_length: bool = True
    ) -> list[np.ndarray]:
        """Split row indices into batches, shuffled by `rng`. Similar lengths save padding."""
        order = rng.permutation(len(self)) if rng else np.arange(len(self))
        if group_by_length and len(self.tokens.ids):
            block = np.arange(len(self)) // (size * _BATCHES_SORTED_TOGETHER)
            order = order[np.lexsort((self.tokens.lengths[order], block))]
        starts = np.arange(0, len(self), size)
        starts = rng.permutation(starts) if rng else starts
        return [order[start : start + size] for start in starts]

    def save(self, path: PathLike) -> None:
        arrays: dict[str, np.ndarray] = {}
        for name, value in vars(self).items():
            pieces = vars(value) if isinstance(value, Ragged) else {"": value}
            arrays |= {f"{name}.{piece}": np.ascontiguousarray(a) for piece, a in pieces.items()}
        save_file(arrays, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        arrays = load_file(path)
        terms, tokens = (
            Ragged(arrays[f"{name}.ids"], arrays[f"{name}.offsets"]) for name in ("terms", "tokens")
        )
        table, weights = arrays["table."], arrays["weights."]
        return cls(table, terms, weights, tokens, arrays["segments."], arrays["embeddings."])


@dataclass(frozen=True)
class Featuriser:
    """Turns rows into `Features`. With a frozen encoder it makes terms too, as SENN's concepts."""

    settings: FeatureSettings
    table: TableEncoder
    terms: TermEncoder
    tokens: TokenEncoder | None
    _embedded: dict[bytes, np.ndarray] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def fit(cls, rows: Rows, settings: FeatureSettings, encoder: PathLike | None = None) -> Self:
        """Fit on training rows. `encoder` is the name or folder of a Hugging Face text model."""
        if encoder and not rows.schema.columns("text"):
            raise InputError(
                f"The backbone {str(encoder)!r} reads text, but no column is text. "
                "Strings that repeat are read as categories. Name the text columns in "
                "text_columns, or with --text, or use the backbone 'mlp'."
            )
        fine_tunes = encoder and not settings.frozen
        return cls(
            settings,
            TableEncoder.fit(rows, settings.numbers),
            TermEncoder({}) if fine_tunes else TermEncoder.fit(rows, settings.terms),
            TokenEncoder.load(encoder, settings.max_tokens) if encoder else None,
        )

    def remember(self, features: Features) -> None:
        """Cache a frozen encoder's embeddings of these rows, for `transform` to return."""
        if features.embeddings.shape[1]:
            self._embedded.update(zip(features.token_keys(), features.embeddings, strict=True))

    def transform(self, rows: Rows) -> Features:
        terms = self.terms.transform(rows)
        tokens, segments = Ragged.empty(len(rows)), np.zeros(0, np.int8)
        if self.tokens and len(rows):
            tokens, segments = self.tokens.transform(rows)
        features = Features(
            self.table.transform(rows),
            Ragged(terms.indices.astype(np.int32), terms.indptr.astype(np.int64)),
            terms.data,
            tokens,
            segments if self.settings.segments else np.zeros_like(segments),
            np.zeros((len(rows), 0), np.float32),
        )
        keys = features.token_keys() if self._embedded else []
        if keys and all(key in self._embedded for key in keys):
            return replace(features, embeddings=np.stack([self._embedded[key] for key in keys]))
        return features

    def save(self, folder: Path) -> None:
        description = {
            "settings": asdict(self.settings),
            "table": self.table.codes,
            "terms": self.terms.codes,
            "tokens": self.tokens is not None,
        }
        write_json(folder / "features.json", description)
        if self.tokens:
            self.tokens.save(folder / "tokenizer")

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        saved = files.json("features.json")
        settings = FeatureSettings(**saved["settings"])
        tokens = None
        if saved["tokens"]:
            tokens = TokenEncoder.load(files.folder / "tokenizer", settings.max_tokens)
        return cls(settings, TableEncoder(saved["table"]), TermEncoder(saved["terms"]), tokens)
