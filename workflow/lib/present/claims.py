"""The paper's claims, and their verdicts on our numbers.

In table_claims.csv, `low` and `high` are Student's 95% interval, and `spread` the standard error.
The interval depends on what is compared:

- runs that share two seeds or more. Is over their differences, seed by seed.
- one seed of a sweep with the main runs. Assumes that the sweep varies as the main runs do, and
  compares it with their mean.
- one seed with one seed. Does not exist, so the claim is inconclusive.
- the rules of pairs of seeds. Comes from leaving out each seed in turn, which takes three seeds,
  and is cut to 0 and 100%.
- people's marks. Is over rows and seeds.
- the estimator's scores on fewer than 30 held-out rules. Does not exist, so the claim is
  inconclusive.
- speeds, or ratings. Is over repeated timings, or over raters.
"""

import math
from dataclasses import dataclass

from workflow.lib.present.intervals import Estimate

HOLDS, DIFFERS, INCONCLUSIVE = "holds", "differs", "inconclusive"
NEEDS_PEOPLE, NOT_RUN = "needs people", "not run"


def worded(verdict: str, as_in_paper: bool) -> str:
    """Add "here" to a verdict if the run's models or data are not the paper's."""
    return f"{verdict} here" if verdict in (HOLDS, DIFFERS) and not as_in_paper else verdict


@dataclass(frozen=True)
class Claim:
    """A claim is true if its measure lies strictly between `low` and `high`."""

    text: str
    measure: str
    low: float = -math.inf
    high: float = math.inf

    @property
    def tolerance(self) -> str:
        bounds = [f"> {self.low:g}"] * (self.low > -math.inf)
        return ", ".join(bounds + [f"< {self.high:g}"] * (self.high < math.inf))

    def verdict(self, ours: Estimate) -> str:
        """Return HOLDS or DIFFERS only if our whole interval is inside or outside the bounds."""
        if math.isnan(ours.value):
            return NOT_RUN
        if self.low < ours.low and ours.high < self.high:
            return HOLDS
        return DIFFERS if ours.high <= self.low or ours.low >= self.high else INCONCLUSIVE


RIVALS = {
    "base": Claim("SELOR matches its base", "SELOR − base", low=-1),
    "senn": Claim("SELOR beats SENN", "SELOR − SENN", low=0),
    "senn_original": Claim("SELOR beats the original SENN", "SELOR − original SENN", low=0),
    "rcn": Claim("SELOR matches RCN", "SELOR − RCN", low=-1),
    "forest": Claim("SELOR beats the forest", "SELOR − forest", low=0),
}
FEWEST_RULES = 30  # on fewer, one rule moves the estimator's score by several points
NE1 = Claim("NE-1 fails on long rules", "NE − NE-1, on the longest rules", low=10)
RULES = Claim("Few pretraining rules suffice", "1,000 rules or the nearest − default", low=-1)
LENGTHS = {n: Claim(f"Length {n} is good", f"length {n} − default", low=-1) for n in (2, 3, 4)}
WORDS = Claim("Gains end near 1,000 atoms", "1,000 atoms or the nearest − default", low=-1)
CONNECTIVES = {
    "or": Claim("OR matches AND", "OR − AND", low=-1, high=1),
    "not": Claim("NOT is worse", "NOT − AND", high=0),
    "ordered_and": Claim("ORDERED AND is better", "ORDERED AND − AND", low=0),
}
ALL_STAGES, GENERATOR_ONLY = "all stages", "generator only"
STABILITY = {
    (retrained, measure): Claim(f"{share}% of {what} repeat across {seeds}", words, low=share - 5)
    for retrained, seeds in ((ALL_STAGES, "seeds"), (GENERATOR_ONLY, "the generator's seeds"))
    for measure, what, words, share in (
        ("atoms_shared", "atoms", "percent shared", 90),
        ("rules_identical", "rules", "percent identical", 71),
    )
}
NOISE = Claim("SELOR withstands label noise", "its change − the base's, at most noise", low=-1)
SPEED = Claim(
    "SELOR explains a row faster than LIME and Anchor",
    "the faster's time / SELOR's, a row at a time",
    low=1,
)
PEOPLE = Claim("People prefer SELOR", "percent best: SELOR − runner-up", low=0)
MARKS = Claim(
    "People mark SELOR's words more than LIME's", "marked share − LIME's, as many words", low=0
)
CLAIMS = [
    *(*RIVALS.values(), NE1, RULES, *LENGTHS.values(), WORDS),
    *(*CONNECTIVES.values(), *STABILITY.values(), NOISE, SPEED, PEOPLE, MARKS),
]
