"""The paths of intermediate files in `work/`. Each has only the wildcards that affect its file."""

from dataclasses import asdict, dataclass

SPLIT = "{variant}{dataset}/rows_{rows}{spurious}"
ENCODER = "{variant}_encoders/{backbone}"
PRETRAINED = SPLIT + "/pretrained_{backbone}"
FEATURES = SPLIT + "/features_{backbone}"
LABELS = SPLIT + "/noise_{noise}"
TUNED = LABELS + "/fine_tuned_{backbone}"
SEEDED = LABELS + "/{backbone}/seed{seed}"
BASE = SEEDED + "/base"
ATOMS = LABELS + "/words_{words}/{tests}/{connective}"
SAMPLE = ATOMS + "/length_{length}/rules_{rules}/seed{seed}"
NEURAL = SAMPLE + "/{backbone}"
GENERATOR = NEURAL + "/{method}/generator_seed{generator}"
WEIGHTED = ATOMS + "/length_{length}/{backbone}/seed{seed}/{method}"
ADDITIVE = WEIGHTED + "/generator_seed{generator}"
COUNTED = SEEDED + "/{method}/words_{words}/length_{length}"

NO_BACKBONE = "none"
SPURIOUS = "_spurious"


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
    spurious: str = ""  # SPURIOUS if a word is planted in the rows
    generator: int | None = None  # the generator's seed, if the other stages have another
    shared_seed: int | None = None  # of the base and estimator, if all seeds share one of each
    variant: str = ""  # the folder of a sweep's value, if its setting reaches this run

    @property
    def base_seed(self) -> int:
        return self.seed if self.shared_seed is None else self.shared_seed

    def path(self, pattern: str) -> str:
        generator = self.seed if self.generator is None else self.generator
        overrides = {"noise": f"{self.noise:g}", "seed": self.base_seed, "generator": generator}
        return pattern.format(**asdict(self) | overrides)
