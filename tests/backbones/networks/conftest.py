from tests.fixtures.neural import fit, fitted, reviews, table  # noqa: F401
