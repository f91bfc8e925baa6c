from tests.fixtures.counts import counted  # noqa: F401
from tests.fixtures.neural import fit, fitted, reviews, table  # noqa: F401
