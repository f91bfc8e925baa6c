"""Counted SELOR at prediction time: searched rules with counted consequents."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from selor.counted.guides.interface import Guide, load_guide
from selor.counted.search.bands import Bands
from selor.counted.search.beam import matching_rules
from selor.counted.search.contrast import contrasts_on_criteria
from selor.counted.search.criteria import search_criteria
from selor.counted.search.drivers import Drivers, in_leading_columns
from selor.counted.search.memos import Memos
from selor.counted.search.settings import SearchSettings
from selor.counted.uncited import uncited_names
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import read_json, write_json
from selor.logic.evidence import Evidence
from selor.logic.matrix import TrueMatrix
from selor.logic.task import counted_consequents

_OF_OLDER_FORMATS = {"sample": 0, "spread_penalty": 0}  # what they did without these settings


@dataclass(frozen=True, eq=False)
class CountedReasoner:
    name: ClassVar[str] = "counted"
    guide: Guide
    settings: SearchSettings  # without any "auto"
    arrays: dict[str, np.ndarray]  # those of `Criteria`; the costs include the user's penalties
    citations: dict[str, np.ndarray]  # those of `Drivers`; none if the guide cannot attribute
    bands: Bands | None = None

    @property
    def attributes(self) -> bool:
        return bool(self.citations)

    def choose(self, rows: Rows, evidence: Evidence, allowed: np.ndarray) -> np.ndarray:
        return self.reasons(rows, evidence, allowed)[0]

    def reasons(
        self, rows: Rows, evidence: Evidence, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The rules of `choose` and, if the guide can tell, each row's `uncited_names`."""
        matrix, settings = evidence.matrix_of(rows), self.settings
        if not self.attributes:
            return self._search(matrix, evidence, allowed, self.guide.predict(rows), None), None
        found = self.guide.attribute(rows)
        drivers = Drivers(
            found.offsets,
            found.numbers,
            found.amounts,
            self.citations["cited"],
            self.citations["negated"],
            float(settings.driver_penalty),
            settings.idle_penalty,
            settings.idle_word_penalty,
            settings.dissent_penalty,
        )
        if len(evidence.schema.kinds) > settings.columns:
            matrix = in_leading_columns(
                matrix, found.logit_drops, drivers.cited, allowed, settings.columns
            )
        rules = self._search(matrix, evidence, allowed, found.guidance, drivers)
        cited = drivers.cited[rules].reshape(len(rows), -1)
        return rules, uncited_names(found, cited, self.guide.sources or (), evidence)

    @cached_property
    def _memos(self) -> Memos:
        return Memos(int(self.settings.sample), bands=self.bands)

    def _search(
        self,
        matrix: TrueMatrix,
        evidence: Evidence,
        allowed: np.ndarray,
        guidance: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray:
        if guidance.shape != (len(matrix), evidence.task.width) or not np.isfinite(guidance).all():
            raise InputError(
                f"The backbone must predict {evidence.task.width} finite number(s) for each row, "
                "but did not. Check the rows for extreme values, or use backbone='auto'."
            )
        criteria = search_criteria(self.settings, self.arrays, allowed)
        rules = matching_rules(evidence, matrix, guidance, criteria, drivers, self._memos)
        return evidence.tidy(rules, matrix, np.arange(len(matrix)))[0]

    def contrast(
        self, rows: Rows, evidence: Evidence, allowed: np.ndarray, predicted: np.ndarray
    ) -> np.ndarray:
        """(rows, length): each row's surest rule for another class than `predicted`, or NULLs."""
        criteria = search_criteria(self.settings, self.arrays, allowed)
        return contrasts_on_criteria(rows, evidence, predicted, criteria)

    def consequents(self, rules: np.ndarray, sums: np.ndarray, evidence: Evidence) -> np.ndarray:
        return counted_consequents(sums, evidence.task)

    def to(self, device: str) -> Self:
        return replace(self, guide=self.guide.to(device))

    def save(self, folder: Path) -> None:
        description = {"guide": self.guide.name, "settings": asdict(self.settings)}
        write_json(folder / "search.json", description)
        bands = vars(self.bands) if self.bands else {}
        save_file(self.arrays | self.citations | bands, folder / "search.safetensors")
        self.guide.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "search.json")
        guide = load_guide(saved["guide"], folder)
        settings = SearchSettings(**_OF_OLDER_FORMATS | saved["settings"])
        arrays = load_file(folder / "search.safetensors")
        citations = {name: arrays.pop(name) for name in arrays.keys() & {"cited", "negated"}}
        bands = {name: arrays.pop(name) for name in list(arrays) if name.startswith("band")}
        return cls(guide, settings, arrays, citations, Bands(**bands) if bands else None)
