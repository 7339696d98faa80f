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
        ("state,reward,terminated,truncated a,1,TRUE,true a,2,0,0 a,3,no,Yes", {}, ["a+1 .", "a+2 a+3 a"]),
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
        ("episode,state,reward,done 1,a,,0 1,a,1,1", {"ending": "terminated"}, "blank-cell", "reward", 2),
        ("episode,step,state,reward 1,1,z,", {"terminal": ["z"]}, "empty-table", "No episode", None),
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


def test_games_written_end_to_end_are_not_broken(log):
    spec = log("state,reward,next_state a,0,b b,1,won a,0,lost a,0,b b,0,lost", ending="terminated")
    assert not spec_rl.load(spec).diagnostics and played(spec) == ["a+0 b+1 .", "a+0 .", "a+0 b+0 ."]


ENDED = {"ending": "terminated"}


@pytest.mark.parametrize(
    ("text", "keys", "role", "line"),
    [
        ("episode,Time_Step,state,reward 1,2,b,10 1,1,a,1", ENDED, "step", 3),
        ("episode,date,state,reward 1,2024-03-01,b,10 2,2024-01-01,a,1 1,2024-02-01,a,1", ENDED, "step", 4),
        ("episode,state,reward,done 1,a,1,0 1,a,1,1 2,a,1,0", ENDED, "terminated", 4),
        ("episode,state,reward,done 1,a,1,1 2,a,1,0 2,a,1,0", {"ending": "truncated"}, "terminated", 2),
        ("episode,state,reward,timeouts 1,a,1,0 2,a,1,0 2,a,1,1", ENDED, "truncated", 4),
        ("state,reward,terminated,timeouts a,1,0,0 a,1,0,1 a,1,1,0", {}, "truncated", 3),
        ("state,reward,NextState a,1,b b,1,a", {"one_step": True}, "next_state", 2),
        ("episode,state,reward,next_obs 1,a,1,b 1,b,1,a", {"ending": "truncated"}, "next_state", 3),
        ("episode,state,reward,new_state 1,a,1,c 1,b,1,z", ENDED, "next_state", 2),
        ("traj_id,state,reward,terminated 1,a,1,0 1,a,1,0 2,a,1,1", {}, "episode", 4),
        ("episode,state,reward 1,a,1 1,b,1", {"one_step": True}, "episode", 2),
    ],
)
def test_a_column_that_would_change_the_answer_must_be_mapped_or_disowned(log, text, keys, role, line):
    found = fault(log(text, **keys))
    assert (found.code, found.line) == ("unread-column", line) and f"{role} = false" in found.message
    assert played(log(text, **keys, columns={role: False}))


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("episode,timestep,state,reward 1,1,a,1 2,1,a,1 1,2,b,10", ENDED),
        ("episode,day,time,state,reward 1,1,23:00,a,1 1,2,08:00,b,10", ENDED),
        ("episode,time,state,reward 1,night,a,1 1,day,b,10", ENDED),
        ("episode,state,reward,done 1,a,1,0 1,a,1,1", ENDED),
        ("episode,state,reward,done 1,a,1,1 1,z,,1 2,a,1,0 2,z,0,1", {"terminal": ["z"]}),
        ("episode,state,reward,truncated,done 1,a,1,0,0 1,a,1,1,1 2,a,1,0,1", ENDED),
        ("episode,state,reward,terminated,timeouts 1,a,1,0,0 1,a,1,0,1 2,a,1,1,1", {}),
        ("episode,state,reward,new_state 1,a,1,b 1,b,1,z", ENDED),
        ("state,reward,next_state a,1,won a,0,lost", {"one_step": True}),
    ],
)
def test_a_column_that_changes_nothing_is_let_be(log, text, keys):
    assert not spec_rl.load(log(text, **keys)).diagnostics


def test_a_column_named_like_its_role_can_be_disowned(log):
    assert played(log("episode,step,state,reward 1,2,b,10 1,1,a,1", **ENDED, columns={"step": False})) == ["b+10 a+1 ."]
    assert "or false" in fault(log("state,reward a,1", one_step=True, columns={"step": True})).message


def test_unread_actions_only_stop_an_optimiser(log):
    spec = log("state,arm,reward a,x,1 a,y,3", one_step=True)
    assert answer(spec)["values"] == {"a": 2}
    assert fault(spec, "optimal").code == "unread-column"
