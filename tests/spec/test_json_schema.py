import json
import tomllib

import pytest
from jsonschema import Draft202012Validator

import spec_rl
from support import ROOMS, SPECS, run


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(run("schema").stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.toml")), ids=lambda path: path.name)
def test_an_independent_validator_accepts_every_spec(validator, path):
    validator.validate(tomllib.loads(path.read_text()))


@pytest.mark.parametrize(
    "change",
    [
        {"discount": 2},
        {"discont": 1},
        {"algorithm": "guess"},
        {"algorithm": [{"name": "sarsa", "tolerance": 1}]},
        {"log": {}},
        {"model": {"edges": [{"from": 1}]}},
    ],
)
def test_it_refuses_faults(validator, change):
    assert not validator.is_valid(tomllib.loads((SPECS / ROOMS).read_text()) | change)


@pytest.mark.parametrize("change", [{"algorithm": {"name": "sarsa", "episodes": 1e2}}, {"horizon": 3.0, "format": 1.0}])
def test_a_whole_float_is_an_integer_to_both(validator, change):
    spec = tomllib.loads((SPECS / ROOMS).read_text()) | {"algorithm": "optimal", "expect": None} | change
    validator.validate(spec)
    spec_rl.solve(spec)
    with pytest.raises(spec_rl.SpecError, match="whole number"):
        spec_rl.load(spec | {"horizon": 2.5})
