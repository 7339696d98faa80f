import os

import pytest

from spec_rl import limits
from support import codes, fault, faults, run

GOOD = 'discount = 0.5\n[model]\nedges = [{ from = "a", to = "a", reward = 1 }]\n'


def test_every_fault_of_a_file_is_found_in_one_run(write):
    text = """discount = 0.5
objectiv = "minimize"
algorithm = ["optimal", { name = "q-learning", epsilon = 2 }]
[model]
edges = [
  { from = "café", to = "café", reward = nan },
  { from = "café", to = "cafe" },
]
"""
    found = [(one.code, one.line, one.column) for one in faults(write("a.toml", text))]
    assert found == [("unknown-key", 2, 1), ("invalid-value", 3, 58), ("invalid-value", 6, 42), ("dead-end", 7, 25)]


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.json", '{"discount": 0.5,\n "model": {"edges": [\n  {"from": "a", "to": "a", "reward": true}]}}', (3, 38)),
        ("a.toml", 'discount = 0.5\n[[model.edges]]\nfrom = 1\nto = 1\n[[model.edges]]\nfrom = 1\n"to" = 2\n', (7, 8)),
        (
            "a.toml",
            'discount = 0.5\r\nmodel.edges = [{ from = 1, to = 1 }]\r\nalgorithm.name = "optimal"\r\n'
            "algorithm.tolerance = -1\r\n",
            (4, 23),
        ),
        ("a.toml", 'discount = 1\n[log]\nepisodes = ["A+1 → B+x"]\n', (3, 20)),
        ("a.json", '{"model": {"edges": [{"from": 1, "to": 1}]},\n "discount": NaN}', (2, 14)),
        ("a.toml", "discount = 0.5\ndiscount = 0.6\n", (2, 15)),
        ("a.json", '{"discount": 0.5,\n "discount": 0.6}', (2, 13)),
        ("a.toml", b'discount = 0.5\nname = "caf\xe9"\n', (2, 12)),
    ],
)
def test_places(name, text, place, write):
    assert fault(write(name, text)).place == (name, *place)


@pytest.mark.parametrize(
    ("text", "code", "says"),
    [
        ("format = 2\nnovelty = 1\n" + GOOD, "newer-format", "upgrade spec-rl"),
        (GOOD + "horizon = 3\n", "unknown-key", "top level"),
        (GOOD + "[parameters]\nhorizon = 3\n", "unknown-key", "top-level"),
        (GOOD.replace("0.5", "true"), "invalid-value", "should be a number"),
        (GOOD.replace("0.5", "0,5"), "syntax", "point"),
        (GOOD.replace("discount = 0.5", ""), "missing-key", "discount"),
        ('criterion = "average"\n' + GOOD, "conflicting-keys", "discount"),
        (GOOD + "[log]\n", "conflicting-keys", "exactly one"),
        ('algorithm = "qlearning"\n' + GOOD, "unknown-algorithm", '"q-learning"'),
        ('horizon = 3\nalgorithm = "q-learning"\n' + GOOD, "unsupported", '"value-iteration"'),
        ("horizon = 999999999999\n" + GOOD, "too-large", "horizon"),
        ("name = " + "[" * 5000 + "]" * 5000, "too-large", "nest"),
        ("a." * 50_000 + "b = 1", "too-large", "nest"),
    ],
    ids=lambda value: value[:20],
)
def test_messages(text, code, says, write):
    found = fault(write("a.toml", text))
    assert found.code == code and says in found.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_by_windows(encoding, write):
    assert run("validate", write("a.toml", GOOD.replace("\n", "\r\n").encode(encoding))).exit_code == 0


def test_a_spec_past_the_size_limit_is_not_read(write):
    os.truncate(write("a.toml", GOOD), limits.SPEC_BYTES + 1)
    assert codes(faults("a.toml")) == ["too-large"]
