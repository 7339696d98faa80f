import pytest
from hypothesis import HealthCheck, settings

QUICK = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **QUICK)
settings.register_profile("long", max_examples=5_000, **QUICK)


def pytest_configure(config):
    settings.load_profile(config.getoption("hypothesis_profile") or "quick")


@pytest.fixture(autouse=True)
def _show_internal_faults(monkeypatch):
    monkeypatch.setenv("SPEC_RL_DEBUG", "1")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in an empty working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file
