"""Counted SELOR at prediction time: searched rules with counted consequents."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from selor.counted.guides.interface import Guide, load_guide
from selor.counted.search.beam import matching_rules
from selor.counted.search.contrast import contrasts_on_criteria
from selor.counted.search.criteria import search_criteria
from selor.counted.search.drivers import Drivers
from selor.counted.search.settings import SearchSettings
from selor.counted.uncited import uncited_names
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import read_json, write_json
from selor.logic.evidence import Evidence
from selor.logic.task import counted_consequents


@dataclass(frozen=True, eq=False)
class CountedReasoner:
    name: ClassVar[str] = "counted"
    guide: Guide
    settings: SearchSettings  # without any "auto"
    arrays: dict[str, np.ndarray]  # those of `Criteria`; the costs include the user's penalties
    citations: dict[str, np.ndarray]  # those of `Drivers`; none if the guide cannot attribute

    @property
    def attributes(self) -> bool:
        return bool(self.citations)

    def choose(self, rows: Rows, evidence: Evidence, allowed: np.ndarray) -> np.ndarray:
        return self.reasons(rows, evidence, allowed)[0]

    def reasons(
        self, rows: Rows, evidence: Evidence, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The rules of `choose` and, if the guide can tell, each row's `uncited_names`."""
        if not self.attributes:
            return self._search(rows, evidence, allowed, self.guide.predict(rows), None), None
        found, settings = self.guide.attribute(rows), self.settings
        drivers = Drivers(
            found.falls.indptr.astype(np.int64),
            found.falls.indices.astype(np.int64),
            found.falls.data,
            self.citations["cited"],
            self.citations["negated"],
            settings.driver_penalty,
            settings.idle_penalty,
            settings.idle_word_penalty,
            settings.dissent_penalty,
        )
        rules = self._search(rows, evidence, allowed, found.guidance, drivers)
        cited = drivers.cited[rules].reshape(len(rows), -1)
        return rules, uncited_names(found, cited, self.guide.sources or (), evidence)

    def _search(
        self,
        rows: Rows,
        evidence: Evidence,
        allowed: np.ndarray,
        guidance: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray:
        if guidance.shape != (len(rows), evidence.task.width) or not np.isfinite(guidance).all():
            raise InputError(
                f"The backbone must predict {evidence.task.width} finite number(s) for each row, "
                "but did not. Check the rows for extreme values, or use backbone='auto'."
            )
        criteria, matrix = (
            search_criteria(self.settings, self.arrays, allowed),
            evidence.matrix_of(rows),
        )
        rules = matching_rules(evidence, matrix, guidance, criteria, drivers)
        return evidence.tidy(rules, matrix, np.arange(len(rows)))[0]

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
        save_file(self.arrays | self.citations, folder / "search.safetensors")
        self.guide.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "search.json")
        guide, settings = load_guide(saved["guide"], folder), SearchSettings(**saved["settings"])
        arrays = load_file(folder / "search.safetensors")
        citations = {name: arrays.pop(name) for name in arrays.keys() & {"cited", "negated"}}
        return cls(guide, settings, arrays, citations)
