import json

import pytest

from mireport import Results
from tests.stored.files import content, saved


@pytest.fixture(scope="session")
def format_2(tmp_path_factory):
    """A stored file by its name, as today's format holds it. Each call gives a copy."""
    texts = {}

    def convert(name):
        if name not in texts:
            texts[name] = Results.read(saved(content(name), tmp_path_factory.mktemp("format-1"))).to_json()
        return json.loads(texts[name])

    return convert
