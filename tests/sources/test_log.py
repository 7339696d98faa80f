import pytest

import spec_rl
from support import answer, codes, episodes, fault


@pytest.fixture
def log(write):
    def spec(text, **keys):
        return {"discount": 1, "log": {"file": write("log.csv", text.replace(" ", "\n")), **keys}}

    return spec


def played(spec):
    """Each episode as its states and rewards, then where it was cut, or a full stop."""
    found = spec_rl.load(spec).log
    return [
        " ".join(
            [
                *(f"{found.states[found.state[t]]}{found.reward[t]:+g}" for t in range(low, high)),
                found.states[last] if cut else ".",
            ]
        )
        for low, high, last, cut in zip(found.first_step, found.first_step[1:], found.last_state, found.cut)
    ]


def test_episode_text():
    spec = episodes("A + 3 → 'tier-1' − 4.5 → terminate", "big room+1e1->A", "A-.5")
    assert played(spec) == ["A+3 tier-1-4.5 .", "big room+10 A", "A-0.5 ."]


@pytest.mark.parametrize("text", ["", "A+1 ->", "A+1 B+2", "tier-1+3", "A+x", "end", "A+1e999"])
def test_unreadable_episode_text(text):
    assert fault(episodes(text)).code == "invalid-episode"


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("episode,state,reward 1,a,1 1,b,2", {"ending": "terminated"}, ["a+1 b+2 ."]),
        ("episode,state,reward 1,a,1 1,b,2", {"ending": "truncated"}, ["a+1 b"]),
        ("episode,state,reward,next_state 1,a,1,b 1,b,2,a", {"ending": "truncated"}, ["a+1 b+2 a"]),
        ("episode,state,reward 1,a,1 1,z, 2,a,3 2,a,", {"terminal": ["z"]}, ["a+1 .", "a+3 a"]),
        ("episode,state,reward 1,a,1 1,gone,", {"ending": "terminated"}, ["a+1 ."]),
        ("episode,state,reward,next_state 1,a,1,z 2,a,2,a", {"terminal": ["z"]}, ["a+1 .", "a+2 a"]),
        ("state,reward,terminated,truncated a,1,TRUE,true a,2,0,0 a,3,no,Yes", {}, ["a+1 .", "a+2 a"]),
        ("episode,state,reward,truncated 1,a,1,0 1,a,2,1 2,a,3,0", {"ending": "terminated"}, ["a+1 a", "a+3 ."]),
        ("state,reward,next_state a,1,b b,2,c a,3,b", {"ending": "terminated"}, ["a+1 b+2 .", "a+3 ."]),
        ("state,reward a,1 z,0 a,2 z,0", {"terminal": ["z"]}, ["a+1 .", "a+2 ."]),
        ("step,state,reward,terminated 0,a,1,0 1,b,2,1 0,a,3,1", {}, ["a+1 b+2 .", "a+3 ."]),
        ("state,reward a,1 a,2", {"one_step": True}, ["a+1 .", "a+2 ."]),
        ("episode,step,state,reward x,10,c,3 y,1,a,4 x,9,a,1", {"ending": "terminated"}, ["a+1 c+3 .", "a+4 ."]),
        ("episode,state,reward 7,a,1 007,a,4 7,b,2", {"ending": "terminated"}, ["a+1 b+2 .", "a+4 ."]),
        (
            "g,h,x,y,reward 1,1,0,u,1 1,2,1,v,2",
            {"ending": "terminated", "columns": {"episode": ["g", "h"], "state": ["x", "y"]}},
            ["x=0,y=u+1 .", "x=1,y=v+2 ."],
        ),
    ],
)
def test_how_rows_become_episodes(log, text, keys, expected):
    assert played(log(text, **keys)) == expected


@pytest.mark.parametrize(
    ("text", "keys", "code", "says", "line"),
    [
        ("episode,state,reward,done 1,a,1,1", {}, "missing-ending", '"done"', None),
        ("episode,state,reward,truncated 1,a,1,1", {}, "missing-ending", "ending", None),
        ("state,reward a,1", {"ending": "terminated"}, "missing-column", "one_step", None),
        ("episode,stat,reward 1,a,1", {"ending": "terminated"}, "missing-column", '"stat"', 1),
        ("episode,state,State,reward 1,a,a,1", {"ending": "terminated"}, "duplicate-column", "state", 1),
        ("episode,state,reward 1,a, 1,a,1", {"ending": "terminated"}, "blank-cell", "reward", 2),
        ("episode,state,reward 1,a,1 1,a,", {"ending": "terminated"}, "blank-cell", "reward", 3),
        ("episode,state,reward 1,a,1 ,a,1", {"ending": "terminated"}, "blank-cell", "episode", 3),
        ("episode,state,reward 1,a,0 1,z,5", {"terminal": ["z"]}, "terminal-reward", "a row up", 3),
        ("episode,state,reward 1,a,0", {"terminal": ["z"]}, "unknown-state", '"z"', None),
        ("episode,step,state,reward 1,1,a,0 2,1,a,0 1,1,b,0", {"ending": "terminated"}, "duplicate-step", "line 2", 4),
        ("episode,state,reward,terminated 1,a,0,1 1,a,0,1", {}, "row-after-end", "line 2", 3),
        ("episode,state,reward,terminated 1,a,0,maybe", {}, "invalid-cell", "flag", 2),
        ("state,action,reward,propensity a,x,1,0", {"one_step": True}, "invalid-probability", "propensity", 2),
    ],
)
def test_faults(log, text, keys, code, says, line):
    found = fault(log(text, **keys))
    assert (found.code, found.line) == (code, line) and says in found.message


def test_a_time_limit_and_a_gap_are_noticed(log):
    limited = "episode,state,reward " + " ".join(f"{episode},a,1" for episode in range(8) for _ in range(3))
    assert codes(spec_rl.load(log(limited, ending="terminated")).diagnostics) == ["time-limit"]
    gap = log("episode,state,reward,next_state 1,a,1,b 1,c,2,d", ending="terminated")
    assert codes(spec_rl.load(gap).diagnostics) == ["broken-episode"] and played(gap) == ["a+1 b", "c+2 ."]


def test_a_glob_joins_files_in_natural_order_whatever_their_columns_order(write):
    write("day2.csv", "episode,state,reward\n1,a,1\n")
    write("day10.csv", "Reward;State;Episode\n2,5;b;1\n")
    spec = {"discount": 1, "log": {"file": ["day*.csv", "day2.csv"], "ending": "terminated"}}
    assert played(spec) == ["a+1 b+2.5 ."]
    assert codes(spec_rl.load(spec).diagnostics) == ["broken-episode"]
    assert answer(spec)["log"]["columns"] == {"episode": "episode", "state": "state", "reward": "reward"}


def test_a_time_limit_without_next_states_does_not_overcount_endings(log):
    # One step in four ends the episode, so it is worth 4. The recording stops after two.
    kinds = ["{0},a,1,1,0"] * 16 + ["{0},a,1,0,0 {0},a,1,1,1"] * 12 + ["{0},a,1,0,0 {0},a,1,0,1"] * 36
    spec = log(
        "episode,state,reward,terminated,truncated " + " ".join(kind.format(id_) for id_, kind in enumerate(kinds))
    )
    result = spec_rl.solve(spec)
    assert result.values == pytest.approx([4]) and codes(result.diagnostics).count("time-limit") == 1


def test_a_done_column_that_is_not_read_is_mentioned(log):
    assert (
        '"done"' in spec_rl.load(log("episode,state,reward,done 1,a,1,0", ending="terminated")).diagnostics[0].message
    )


def test_cuts_at_scattered_times_that_lose_a_step_are_mentioned(log):
    rows = [f"{id_},a,1,{int(id_ == 0 and step == 0)}" for id_ in range(60) for step in range(1 + id_ % 6)]
    (found,) = spec_rl.load(log("episode,state,reward,terminated " + " ".join(rows))).diagnostics
    assert "overcounts" in found.message
