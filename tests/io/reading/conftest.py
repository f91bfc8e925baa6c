import itertools

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, unchanged, to a new file."""
    numbers = itertools.count()

    def write(content, suffix=".csv"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
