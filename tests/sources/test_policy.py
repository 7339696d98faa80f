import pytest

from support import SPECS, answer, fault, model, run, run_json

EDGES = [("=s", "-x", "t", 1, 1), ("=s", "y", "t", 1, 5), ("t", "only", "end", 1, 0)]


def spec(policy):
    return model(*EDGES, terminal=["end"], policy=policy)


@pytest.mark.parametrize(
    ("policy", "value"), [("uniform", 3), ({"=s": "-x"}, 1), ({"=s": {"-x": "1/4", "y": 0.75}}, 4), ("p.csv", 4)]
)
def test_the_forms_of_a_policy(policy, value, write):
    write("p.csv", "State;Action;Probability\n'=s;'-x;0,25\n=s;y;0,75\nend;;\n")
    assert answer(spec(policy))["values"]["=s"] == value


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        ({"t": "only"}, "invalid-policy"),
        ({"=s": "z"}, "unknown-action"),
        ({"=s": "y", "u": "y"}, "unknown-state"),
        ({"=s": {"y": 0.5}}, "probability-sum"),
    ],
)
def test_faults(policy, code):
    assert fault(spec(policy)).code == code


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
@pytest.mark.parametrize("name", ["four-by-three", "seat-pricing"])
def test_a_saved_policy_is_read_back_and_loses_nothing(name, suffix, tmp_path):
    saved, original = tmp_path / f"saved.{suffix}", SPECS / f"{name}.toml"
    assert run("solve", original, "--output", saved).exit_code == 0
    status, report = run_json("solve", original, "-a", "optimal", "--set", f"policy={saved}")
    assert status == 0 and report["results"][0]["baseline"]["loss"] == 0
