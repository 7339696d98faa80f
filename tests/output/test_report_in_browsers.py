"""What a reader finds on the page."""

import functools
import json
from typing import NamedTuple

import pytest

import browsers
import spec_rl
from support import SPECS, episodes, model, run

HOSTILE = '</script></text></svg><script>document.title="run"</script><img src=x>${x}\\N"\''
OFFERS = [[("new", action, reward + luck, 0.5)] for action, reward in (("mail", 1), ("call", 3)) for luck in (-1, 1)]
CUBE = {
    "state": {"x": "0..5", "y": "0..4", "season": ["low", "high"]},
    "action": {"buy": "0..2", "staff": ["few", "many"]},
    "reward": "-abs(buy - 2 * (season == 'high')) + (staff == 'many') * (x - 2.5)",
}
RISKY = {"discount": 1, "parameters": {"prize": 10}, "uncertainty": {"prize": "between(8, 12)"}}
BET = {"state": {"n": "0..1"}, "action": {"bet": "0..1"}, "random": {"win": "bernoulli(0.5)"}, "next": {"n": 1}}


class Case(NamedTuple):
    spec: object
    answer: str
    """In the opening."""
    typed: str
    row: list
    elsewhere: tuple = ()
    stage: int | None = None


CASES = {
    "rules": Case(
        SPECS / "car-rental.toml", "563.687", "15 3", ["first=15,second=3", "553.048", "move=4"], ["553.048"]
    ),
    # On the last day, one seat at the best fare earns 25 + 0.45 * (120 - 25).
    "horizon": Case(
        SPECS / "seat-pricing.toml",
        "2790.22",
        "seats = 1",
        ["seats=1", "67.75", "tier=1 (fares 120, buys 0.45)"],
        ["a horizon of 60 decisions", "[80, 120, 160, 220]"],
        59,
    ),
    "grid": Case(
        SPECS / "four-by-three.toml", "0.705308", "col=2,row=0", ["row=0,col=2", "0.917808", "right"], ["-1 on arrival"]
    ),
    "model": Case(SPECS / "coupons.toml", "new → coupon", "REGULAR", ["regular", "41.5496", "none", "41.5496"]),
    "learner": Case(SPECS / "rooms.toml", "the policy loses 0", "2", ["2", "320", "3"], ["Learning: the estimate"]),
    "sweep": Case(
        SPECS / "machine-replacement.toml",
        "cost per step: 12.",
        "0",
        ["wear=0", "0", "decision=keep"],
        ["wear=3: decision=replace -> decision=keep"],
    ),
    "log": Case(SPECS / "two-episodes.toml", "-0.75", "B", ["B", "-2.5", "-8.985 to 3.985", "2"], ["every-visit-mc"]),
    "proposal": Case(
        episodes(*OFFERS * 50, policy={"new": "call"}),
        "better than the logged",
        "new",
        ["new", "3", "call"],
        ["proposed action", "mail (50%) or call (50%)"],
    ),
    "recommendation": Case(episodes(*OFFERS * 50, algorithm="optimal"), "is better", "new", ["new", "3", "call"]),
    "constraint": Case(
        RISKY
        | {"rules": BET | {"reward": "bet * win * prize", "terminal": "n == 1"}}
        | {"measures": {"bets": "bet"}, "constraints": {"bets": "<= 0.4"}, "policies": {"never": {"bet": 0}}},
        "bet=0 (60%) or bet=1 (40%)",
        "n=0",
        ["n=0", "2", "(by chance)"],
        ["Policies compared", "It hangs most on prize", "In the worst 5% it averages 0", "It takes 1 step"],
    ),
}


@pytest.fixture(scope="module")
def chromium():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if request.param == "chromium":
        yield request.getfixturevalue("chromium")
    else:
        with browsers.firefox(tmp_path_factory.mktemp("firefox")) as firefox:
            yield firefox


@pytest.fixture(scope="module")
def page_of(tmp_path_factory):
    @functools.cache
    def page(name):
        path = tmp_path_factory.mktemp("page") / "a.html"
        spec_rl.report(CASES[name].spec, path, draws=20)
        return path

    return page


@pytest.mark.parametrize("name", CASES)
def test_the_right_figure_is_where_a_reader_would_look(browser, page_of, name):
    case = CASES[name]
    for width in (1200, 390):
        browser.open(page_of(name), width)
        assert case.answer in browser.texts(".answer")[0]
        assert browser.look_up(case.typed, case.stage)[: len(case.row)] == case.row
        assert all(text in browser.texts("main")[0] for text in case.elsewhere)
        assert browser.js("document.documentElement.scrollWidth <= innerWidth")
        heights = "[...document.querySelectorAll('figure text')].map(one => one.getBoundingClientRect())"
        assert all(
            max(box) >= 10
            for box in browser.js(f"{heights}.filter(box => box.width).map(box => [box.width, box.height])")
        )
        assert not browser.complaints()


@pytest.mark.parametrize("name", CASES)
def test_paper_and_a_reader_with_no_scripts_get_every_table(chromium, page_of, name):
    chromium.load(page_of(name).as_uri(), 700, java_script_enabled=False)
    assert CASES[name].answer in chromium.page.inner_text(".answer")
    chromium.page.emulate_media(media="print")
    printed = chromium.page.inner_text("main")
    assert all(text in printed for text in (CASES[name].row[0], *CASES[name].elsewhere))
    assert chromium.js("[...document.querySelectorAll('table')].every(one => one.checkVisibility())")
    assert chromium.js("[...document.querySelectorAll('table')].every(one => one.offsetWidth <= 700)")


def test_by_keyboard_a_state_leads_to_its_actions_and_their_successors(chromium, page_of):
    chromium.open(page_of("grid"))
    chromium.page.focus("[type=search]")
    for key in ("Control+a", *"row=2", "Tab", "Tab", "Tab", "Enter"):
        chromium.page.keyboard.press(key)
    assert chromium.texts(".found") == ["In row=2,col=1, the action is left."]
    best = spec_rl.explain(CASES["grid"].spec, "row=2,col=1").actions["left"]
    assert chromium.texts(".actions .taken td")[:3] == ["left ✓", "0", f"{best.value:.6g}"]
    assert chromium.texts(".actions .taken div")[0] == "row=2,col=0 80%"


def test_in_the_dark_the_pictures_text_is_light(chromium, page_of):
    chromium.load(page_of("learner").as_uri(), 800, color_scheme="dark")
    chromium.wait(browsers.READY)
    fills = chromium.js("[...document.querySelectorAll('figure text')].map(one => getComputedStyle(one).fill)")
    assert set(fills) <= {"currentcolor", chromium.js("getComputedStyle(document.body).color")} and fills
    assert chromium.js("getComputedStyle(document.body).color") == "rgb(228, 232, 236)"


def test_each_decision_has_a_picture_that_can_be_sliced(browser, tmp_path):
    spec_rl.report({"discount": 0.5, "rules": CUBE}, tmp_path / "a.html")
    browser.open(tmp_path / "a.html")
    assert browser.texts("figcaption strong")[:2] == ["The policy: buy", "The policy: staff"]
    cells = "#part-1-1 figure:first-child .role-mark text"
    assert browser.texts(cells) == ["0"] * 30
    browser.set("#part-1-1 select", "1")
    browser.wait(f"document.querySelector('{cells}').textContent == '2'")
    assert browser.texts(cells) == ["2"] * 30 and not browser.complaints()


def test_a_slice_is_chosen_for_all_the_pictures(chromium, tmp_path):
    spec_rl.report({"discount": 0.5, "rules": CUBE}, tmp_path / "a.html")
    chromium.open(tmp_path / "a.html")
    chromium.page.press("select >> nth=0", "ArrowDown")
    assert set(chromium.texts("option:checked")) == {"high"} and len(chromium.texts("select")) > 2


def test_names_stay_text(browser, tmp_path):
    edges = (HOSTILE, HOSTILE, "__proto__", 1, 1), (HOSTILE, "x", "<b>", 1, 0), ("<b>", "x", HOSTILE, 1, 0)
    asked = {"measures": {HOSTILE: "reward"}, "policies": {HOSTILE: "uniform"}, "horizon": 2}
    spec = model(*edges, terminal=["__proto__"], name=HOSTILE, description=HOSTILE, **asked)
    spec_rl.report(spec, tmp_path / "a.html")
    browser.open(tmp_path / "a.html", 390)
    assert browser.js("document.title") == browser.texts("h1")[0] == HOSTILE
    assert browser.look_up(HOSTILE) == [HOSTILE, "1", HOSTILE]
    assert HOSTILE.replace(" ", "") in "".join(browser.texts(".graph text")).replace(" ", "")
    assert not browser.texts("main script, img, b") and not browser.complaints()


def test_any_of_100_000_states_is_found_on_a_small_page(chromium, tmp_path):
    rules = {
        "state": {"x": "0..315", "y": "0..316"},
        "action": {"k": "0..3"},
        "reward": "sqrt(x * 317 + y) - abs(k - x % 4)",
    }
    spec_rl.report({"discount": 0.5, "rules": rules}, tmp_path / "a.html")
    chromium.open(tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 5e6
    assert chromium.look_up("315,316") == ["x=315,y=316", f"{2 * 100_171**0.5:.6g}", "k=3"]
    assert not chromium.complaints()


def test_in_a_notebook_the_page_draws_and_keeps_its_links_to_itself(chromium, tmp_path):
    (tmp_path / "a.html").write_text("<meta charset=utf-8>" + spec_rl.report(CASES["grid"].spec)._repr_html_(), "utf-8")
    chromium.load((tmp_path / "a.html").as_uri(), 900)
    frame = chromium.page.frames[1]
    frame.wait_for_selector(".chart[data-drawn]")
    frame.click("nav a >> nth=1")
    assert frame.evaluate("scrollY") > 0 and not chromium.complaints()


def test_a_folder_has_contents_and_says_what_failed(chromium, write, tmp_path):
    write("private/fine.json", json.dumps(model(("a", "go", "a", 1, 1))))
    write("private/broken.toml", f"discount = 1\n[log]\nfile = '{tmp_path / 'private' / 'gone.csv'}'\n")
    assert run("report", tmp_path / "private", "-o", "a.html", "--set", "discount=0.5").exit_code == 1
    chromium.open(tmp_path / "a.html")
    assert sorted(chromium.texts("nav td")) == ["Failed", "Start value 2", "broken", "fine"]
    text = chromium.texts("main")[0]
    assert "This spec failed" in text and "discount = 0.5" in text and "private" not in text
