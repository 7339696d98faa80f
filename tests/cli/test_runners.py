"""Users' text must not become a command to a CI runner."""

import json
import re

import pytest

from support import model, run, run_json

NAMES = ["::error::x", " ::stop-commands::x", "##[error]x", "###vso[task.complete]", "##teamcity[message]"]
COMMAND = re.compile(r"(?m)^\s*::(?!error file=)|##\w*\[")


def spec(reward, **settings):
    return json.dumps(model(*((name, name, name, 1, reward) for name in NAMES), name=NAMES[0], **settings))


@pytest.mark.parametrize(
    "arguments",
    [
        "solve a.json",
        "solve a.json --format json",
        "diff a.json b.json",
        "diff a.json b.json ##[error]x",
        "validate .",
        *(f"check . --format {style}" for style in ("text", "json", "github", "junit")),
    ],
)
def test_names_stay_text(arguments, write):
    write("a.json", spec(1, expect={"values": dict.fromkeys(NAMES, 0)}))
    write("b.json", spec(2))
    write("::error::x.json", '{"discount":')
    output = run(*arguments.split()).output
    assert "\\u00" in output and not COMMAND.search(output)


def test_json_keeps_the_names(write):
    assert list(run_json("solve", write("a.json", spec(1)))[1]["results"][0]["values"]) == NAMES
