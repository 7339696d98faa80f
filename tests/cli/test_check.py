from xml.etree import ElementTree

import pytest

from support import run, run_json

SPEC = """discount = 0.5
[model]
edges = [
  { from = "s", action = "a", to = "s", reward = 1 },
  { from = "s", action = "b", to = "s", reward = 1 },
  { from = "s", action = "c", to = "s" },
]
"""


@pytest.mark.parametrize(
    ("expect", "status"),
    [
        ("values = { s = 2 }", 0),
        ("values = { s = 2.00001 }", 1),
        ("values = { s = 2.1 }\ntolerance = 0.2", 0),
        ("values = { t = 2 }", 1),
        ("q = { s = { c = 1 } }", 0),
        ("q = { s = { d = 1 } }", 1),
        ('policy = { s = "b" }', 0),
        ('policy = { s = "c" }', 1),
        ("start_value = 2", 0),
        ("gain = 2", 1),
        ("tolerance = 1", 1),
        ('start_value = 2\nalgorithm = "sarsa"', 1),
    ],
)
def test_expectations(expect, status, write):
    found, report = run_json("check", write("a.toml", f"{SPEC}[expect]\n{expect}\n"))
    assert found == status
    assert all(one["line"] in (8, 9) for one in report["diagnostics"])


def test_solve_does_not_test_expectations(write):
    assert run("solve", write("a.toml", SPEC + "[expect]\nstart_value = 9")).exit_code == 0


def test_a_run_that_tests_nothing_is_not_green(write):
    write("empty/package.json", '{"name": "x"}')
    assert "no-specs" in run("validate", "empty").stderr
    assert "no-expectations" in run("check", write("a.toml", SPEC)).stderr
    assert run("check", "a.toml").exit_code == run("validate", "empty").exit_code == 1


def test_a_folder_skips_other_files_hidden_folders_and_environments(write):
    for name, text in {
        "a/b/s.toml": SPEC,
        "pyproject.toml": "[project]",
        "x.json": "[1]",
        ".git/x.toml": "=",
        "env/pyvenv.cfg": "",
        "env/x.toml": "=",
    }.items():
        write(name, text)
    finished = run("validate", ".")
    assert finished.exit_code == 0 and finished.stdout.endswith(
        "1 spec, 2 other files skipped: 0 errors, 0 warnings.\n"
    )
    write("a/broken.toml", "=")
    assert run("validate", ".").exit_code == run("validate", "pyproject.toml").exit_code == 1


def test_strict_makes_warnings_fail(write):
    write("a.toml", SPEC + "[parameters]\nspare = 1")
    assert (run("validate", "a.toml").exit_code, run("validate", "a.toml", "--strict").exit_code) == (0, 1)


def test_annotations_are_escaped_and_relative_to_the_repository(write, tmp_path, monkeypatch):
    write(".git/HEAD", "")
    write("deep/a,b:c.toml", SPEC + '"50%\\n::error::x" = 1')
    monkeypatch.chdir(tmp_path / "deep")
    annotation, total = run("validate", ".", "--format", "github").stdout.splitlines()
    assert annotation.startswith(
        '::error file=deep/a%2Cb%3Ac.toml,line=8,col=1,title=unknown-key::"50%25%0A::error::x"'
    )
    assert total == "1 spec: 1 error, 0 warnings."


def test_junit_has_a_case_for_each_spec(write):
    for name, text in {
        "good": "[expect]\nstart_value = 2",
        "bad": '[expect]\nvalues = { "<\\u0001" = 2 }',
        "bare": "",
    }.items():
        write(f"{name}.toml", SPEC + text)
    suite = ElementTree.fromstring(run("check", ".", "--format", "junit").stdout)[0]
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]


def test_junit_counts_skipped_cases_only_where_jenkins_allows(write):
    root = ElementTree.fromstring(run("check", write("a.toml", SPEC), "--format", "junit").stdout)
    assert root.attrib.keys() == {"tests", "failures", "errors"}


def test_faults_are_located_in_toml_1_1(write):
    text = """description = "\\e { # \\x41"
name = '''it's {'''  # it's {
discount = 0.5
model = {
  # a comment, with a }
  edges = [
    {
      from = "s",  # here
      to = "s",
      reward = "\\x31 + nothing",  # there
    },
    { from = "s", action = 07:30, to = "s", },
  ],
  "\\x73trat" = "s",
}
horizon = -1
"""
    places = [(one["line"], one["column"]) for one in run_json("validate", write("a.toml", text))[1]["diagnostics"]]
    assert {(12, 28), (14, 3), (16, 11)} <= set(places)
    text = text.replace("07:30", '"b"').replace("trat", "tart").replace("-1", "1")
    assert "a.toml:10:24: " in run("validate", write("a.toml", text)).stderr
