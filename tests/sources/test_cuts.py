"""Cut episodes whose last row is a whole step. One step in four ends an episode, and each pays 1, so it is worth 4."""

import numpy as np
import polars as pl
import pytest

import spec_rl
from support import answer

METHODS = ["first-visit-mc", "every-visit-mc", "policy-evaluation"]


def log_of(*kinds, dated=False, closing=False, **keys):
    """Each kind is (how many episodes, their steps, whether they ended[, their first date])."""
    rows = []
    for count, steps, ended, *joined in kinds:
        for _ in range(count):
            episode, date = len(rows), sum(joined)
            rows += [(episode, date + step, "on", 1, ended and step == steps - 1) for step in range(steps)]
            rows += [(episode, date + steps, "gone", None, False)] * (closing and ended)
    frame = pl.DataFrame(rows, ["episode", "step", "state", "reward", "terminated"], orient="row")
    frame = frame.drop(["step"] * (not dated) + ["terminated"] * closing)
    return spec_rl.read_log(frame, **keys, **({"terminal": ["gone"]} if closing else {}))


def value(log, method="first-visit-mc"):
    return spec_rl.solve(spec_rl.Problem(log, 1), method).to_dict()["values"]["on"]


# Windows of one step and of two, and one episode that ran for longer.
SCATTERED = [(64, 1, True), (96, 1, False), (24, 2, True), (72, 2, False), (1, 4, True)]
AT_A_LIMIT = [(32, 1, True), (24, 2, True), (72, 2, False)]
TOO_EARLY = [(32, 1, True), (96, 2, False)]


@pytest.mark.parametrize("method", [*METHODS, "td-lambda"])
def test_a_flag_that_is_not_set_says_that_the_step_survived(method):
    close = method in ("every-visit-mc", "td-lambda")  # they weigh the same steps otherwise
    assert value(log_of(*SCATTERED), method) == pytest.approx(4, rel=0.02 if close else 1e-9)


@pytest.mark.parametrize("closing", [False, True])
@pytest.mark.parametrize("kinds", [AT_A_LIMIT, TOO_EARLY, [(32, 1, True), (2, 2, True), (94, 2, False)]])
def test_a_time_limit_shows_whether_its_endings_were_recorded(kinds, closing):
    assert value(log_of(*kinds, closing=closing)) == pytest.approx(4)


@pytest.mark.parametrize(
    "last_month", [[(32, 1, True, 1), (96, 1, False, 1), *AT_A_LIMIT], [(99, 1, False, 1), *TOO_EARLY]]
)
def test_an_export_date_shows_it_too(last_month):
    assert value(log_of(*last_month, dated=True, closing=True)) == pytest.approx(4)


def test_where_nothing_shows_it_the_spec_must_say():
    with pytest.raises(spec_rl.SpecError, match="last_step"):
        log_of(*SCATTERED, closing=True)
    assert value(log_of(*SCATTERED, closing=True, last_step="survived")) == pytest.approx(4)
    assert value(log_of(*SCATTERED, closing=True, last_step="unknown")) == pytest.approx((356 - 168) / 89)


def test_a_few_cuts_that_cannot_matter_are_let_be():
    assert value(log_of((300, 4, True), (3, 2, False), closing=True)) == pytest.approx(4, rel=0.01)


def test_a_closing_row_that_pays_zero_in_place_of_a_blank_is_no_step():
    rows = [(episode, "on", 1, episode < 10) for episode in range(40)] + [(e, "on", 0, False) for e in range(10, 40)]
    rows += [(40, "on", 1, step == 3) for step in range(4)]
    frame = pl.DataFrame(rows, ["episode", "state", "reward", "terminated"], orient="row")
    assert value(spec_rl.read_log(frame)) == pytest.approx(4)


@pytest.mark.parametrize("method", METHODS)
def test_a_step_that_survived_leads_to_the_mean_of_where_its_pair_led(method, write):
    write("log.csv", "episode,state,reward,terminated\n1,a,1,0\n1,b,10,1\n2,a,1,0\n2,c,40,1\n3,a,1,1\n4,a,1,0\n")
    assert answer({"discount": 1, "log": {"file": "log.csv"}}, method)["values"]["a"] == pytest.approx(1 + 0.75 * 25)


@pytest.mark.parametrize("columns", [{}, {"state": ["plan", "state"]}])
def test_a_state_that_is_only_seen_at_the_limit_does_not_seem_always_to_end(columns):
    rows = [(episode, "x", state, 1, state == 2 and episode < 5) for episode in range(20) for state in (1, 2)]
    frame = pl.DataFrame(rows, ["episode", "plan", "state", "reward", "terminated"], orient="row")
    assert np.isnan(spec_rl.solve(spec_rl.Problem(spec_rl.read_log(frame, columns=columns), 1)).values).all()


def test_endings_that_pile_up_on_the_export_date_are_mentioned():
    log = log_of(*[(10, 6 - date, True, date) for date in range(6)], (3, 2, True), dated=True)
    assert ["latest `step`" in found.message for found in log.diagnostics] == [True]


@pytest.mark.parametrize("gaps", [(30, 30), (1, 59)])
def test_endings_that_are_not_yet_known_are_noticed_although_each_episode_has_its_own_dates(gaps):
    rng = np.random.default_rng(0)
    dates = rng.uniform(0, 180, (6000, 1)) + np.cumsum(rng.uniform(*gaps, (6000, 60)), axis=1) - gaps[0]
    life = rng.geometric(0.25, (6000, 1))
    episode, step = np.nonzero((np.arange(60) < life) & (dates < 180))
    ended = (step == life[episode, 0] - 1) & (dates[episode, step] < 150)
    frame = pl.DataFrame({"episode": episode, "step": dates[episode, step], "terminated": ended})
    log = spec_rl.read_log(frame.with_columns(state=pl.lit("on"), reward=1))
    assert value(log) == pytest.approx(4, rel=0.04)
