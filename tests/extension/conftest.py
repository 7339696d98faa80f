import sys
from textwrap import dedent

import pytest

from spec_rl.extension.registry import installed


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    def add(code):
        write("third-1.dist-info/METADATA", "Name: third\nVersion: 1\n")
        write("third-1.dist-info/entry_points.txt", "[spec_rl]\nplanning = third_party\n")
        write("third_party.py", dedent(code))
        monkeypatch.syspath_prepend(tmp_path)
        installed.cache_clear()

    yield add
    sys.modules.pop("third_party", None)
    installed.cache_clear()
