"""How a problem is written changes nothing."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spec_rl.problem.spelling import plain_spelling
from spec_rl.testing import model_specs
from support import answer

NAMES = st.lists(
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=4),
    min_size=6,
    max_size=6,
    unique_by=plain_spelling,
)
METHODS = st.sampled_from([("optimal", {}), ("q-learning", {"episodes": 20})])


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def renamed(spec, new):
    section = spec["model"]
    edges = [{**edge, "from": new[edge["from"]], "to": new[edge["to"]]} for edge in section["edges"]]
    return {
        **spec,
        "model": {"edges": edges, **{key: [new[name] for name in section[key]] for key in ("states", "terminal")}},
    }


@given(model_specs(), NAMES, METHODS)
def test_renaming_states(spec, names, method):
    new = dict(zip(spec["model"]["states"], names))
    before, after = (answer(one, method[0], **method[1]) for one in (spec, renamed(spec, new)))
    for field in ("values", "q", "policy"):
        assert {new[state]: entry for state, entry in before[field].items()} == after[field]


@given(model_specs(), METHODS)
def test_toml_and_json(spec, method):
    with tempfile.TemporaryDirectory() as folder:
        texts = {
            "a.json": json.dumps(spec),
            "a.toml": "\n".join(f"{key} = {toml(value)}" for key, value in spec.items()),
        }
        for name, text in texts.items():
            Path(folder, name).write_text(text, encoding="utf-8")
            assert answer(Path(folder, name), method[0], **method[1]) | {"spec": None} == answer(
                spec, method[0], **method[1]
            )


@given(model_specs(), NAMES, st.randoms(use_true_random=False))
def test_a_shuffled_edge_table(spec, names, random):
    import polars

    spec = renamed(spec, dict(zip(spec["model"]["states"], names)))
    expected, rows = answer(spec)["values"], list(spec["model"]["edges"])
    random.shuffle(rows)
    with tempfile.TemporaryDirectory() as folder:
        polars.DataFrame(rows).write_csv(Path(folder, "edges.csv"))
        spec["model"]["edges"] = str(Path(folder, "edges.csv"))
        assert answer(spec)["values"] == pytest.approx(expected, abs=1e-11)
