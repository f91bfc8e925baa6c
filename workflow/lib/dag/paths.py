"""Where intermediates lie under `work/`. A path holds only the wildcards its content depends on."""

from dataclasses import asdict, dataclass

SPLIT = "{dataset}/rows_{rows}"
FEATURES = SPLIT + "/features_{backbone}"
LABELS = SPLIT + "/noise_{noise}"
SEEDED = LABELS + "/{backbone}/seed{seed}"
ATOMS = LABELS + "/words_{words}/{tests}/{connective}"
SAMPLE = ATOMS + "/length_{length}/rules_{rules}/seed{seed}"
NEURAL = SAMPLE + "/{backbone}"
COUNTED = SEEDED + "/{method}/words_{words}/length_{length}"

NO_BACKBONE = "none"


@dataclass(frozen=True)
class Run:
    """One method on one point of the grid. A method ignores the fields that its path lacks."""

    dataset: str
    backbone: str
    method: str
    seed: int
    rows: str  # the cap on each split, or "all"
    noise: float
    words: int  # 0 for a table
    tests: str  # "contains", or "lacks" if half the word atoms are negated
    connective: str
    length: int
    rules: int

    def path(self, pattern: str) -> str:
        return pattern.format(**asdict(self) | {"noise": f"{self.noise:g}"})
