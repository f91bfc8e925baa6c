from tests.fixtures.counts import counted  # noqa: F401
