from tests.fixtures.counted import fit, mixed  # noqa: F401
