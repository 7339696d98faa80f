import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import ROOT


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_hooks_run_on_a_commit_that_only_deletes_a_table(write, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / ".home"))
    hooks = [
        hook | {"language": "system", "entry": f"{Path(sys.executable).parent}/{hook['entry']}"}
        for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    ]
    write(".pre-commit-config.yaml", json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    write("a.toml", 'discount = 0.5\nmodel.edges = "a.csv"')
    write("a.csv", "from,to\na,a\n")
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m Start", "rm a.csv"):
        subprocess.run(["git", *step.split()], check=True, capture_output=True)
    finished = subprocess.run([sys.executable, "-m", "pre_commit", "run"], capture_output=True, text=True)
    assert finished.stdout.count("error[unreadable-file]") == 2
