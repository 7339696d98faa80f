import json
import shutil

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from spec_rl.output.report.graph import _layout
from support import SPECS, model, run

PICTURES = {
    "rooms": ["States and moves", "The Q matrix", "Learning: the estimate"],
    "two-episodes": ["Comparison", "Values"],
    "cliff-walking": ["The map", "Learning: what it earned"],
    "inventory": ["The policy", "Values"],
    "car-rental": ["The policy"],
    "machine-replacement": ["The sweep", "The policy"],
}
HOSTILE = '</text></svg><script>document.title="run"</script><img src=x>$\\frac$'


@pytest.mark.parametrize("name", PICTURES)
def test_a_report_has_the_pictures_that_the_problem_calls_for(name, tmp_path):
    assert run("report", SPECS / f"{name}.toml", "-o", tmp_path / "a.html").exit_code == 0
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert all(f">{title}</h" in page for title in PICTURES[name])
    assert len(page) < 500_000


def test_a_report_of_a_large_model_stays_small(write, tmp_path):
    rules = {
        "state": {"x": "0..399", "y": "0..399"},
        "action": {"step": "-1..1"},
        "next": {"x": "clip(x + step, 0, 399)"},
        "reward": "-abs(x - y)",
    }
    assert run("report", write("a.json", json.dumps({"discount": 0.5, "rules": rules})), "-o", "a.html").exit_code == 0
    assert (tmp_path / "a.html").stat().st_size < 300_000


def test_in_a_browser_the_page_needs_nothing_else_and_names_stay_text(write, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    spec = model(
        (HOSTILE, HOSTILE, "<b>", 1, 1),
        (HOSTILE, "x", "<b>", 1, 0),
        ("<b>", "x", HOSTILE, 1, 0),
        name=HOSTILE,
        description=HOSTILE,
    )
    assert run("report", write("a.json", json.dumps(spec)), "-o", "a.html").exit_code == 0
    with sync_playwright() as driver:
        page, requests = (
            driver.chromium.launch(executable_path=chromium).new_page(viewport={"width": 400, "height": 800}),
            [],
        )
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "a.html").as_uri())
        page.click("summary")
        assert page.title() == page.inner_text("h1") == page.inner_text("td") == HOSTILE
        assert page.locator("script, img, b").count() == 0 and len(requests) == 1
        assert page.locator("figure > svg").first.bounding_box()["height"] > 100
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize(
    "edges", [[(0, 1), (0, 3), (2, 1), (2, 3)], [(0, 1), (2, 2), (3, 4)], [(0, leaf) for leaf in range(1, 7)]]
)
def test_the_graph_keeps_states_apart_and_moves_alike_in_length(edges):
    place = _layout(np.max(edges) + 1, edges)
    lengths = [np.linalg.norm(place[a] - place[b]) for a, b in edges if a != b]
    assert max(lengths) < 1.2 * min(lengths) < 1.5 * pdist(place).min()
