import pytest

from support import SPECS, run


@pytest.fixture(autouse=True)
def _project(write):
    write("rooms.toml", (SPECS / "rooms.toml").read_text())


def test_other_tools_files_are_passed_over(write):
    write("tsconfig.json", '{\n  // The model of strictness\n  "compilerOptions": { "strict": true, },\n}')
    write("node_modules/x/config.json", '{"rules": {}}')
    finished = run("validate", ".")
    assert finished.exit_code == 0 and "1 spec, 1 other file skipped" in finished.stdout
    assert run("validate", "tsconfig.json").exit_code == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", ['{"discount": 0.9,}', '// mine\n{"grid" : {}}', "{discount: 1}", "{'log': {}}"])
def test_a_broken_file_that_looks_like_a_spec_fails(write, text, encoding):
    write("mine.json", text.encode(encoding))
    finished = run("validate", ".")
    assert finished.exit_code == 1 and "mine.json" in finished.stderr
