"""Whole processes against their yardsticks: python tests/benchmarks/commands.py [JOB...]"""

import json
import math
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import COMMAND, row, timed, whole_process

HERE = Path(__file__).resolve().parent
SPECS, SCRIPTS = HERE.parent.parent / "specs", HERE / "scripts"
FLOOR = "import click, pluggy, numpy, pydantic\nclass Spec(pydantic.BaseModel):\n    discount: float"
TANDEM = {
    "state": {"first": "0..999", "second": "0..999"},
    "action": {"fast": "0..1"},
    "random": {"event": {"arrive": 0.2, "pass": "0.2 + 0.15 * fast", "leave": 0.3, "none": "0.3 - 0.15 * fast"}},
    "let": {"moved": "event == 'pass' and first > 0 and second < 999"},
    "next": {
        "first": "min(first + (event == 'arrive'), 999) - moved",
        "second": "max(second + moved - (event == 'leave'), 0)",
    },
    "reward": "-first - 2 * second - 30 * fast",
}


def apart(function, *arguments):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def spec(name, **content):
    Path(name).write_text(json.dumps(content))
    return name


def compare(label, ours, yardstick, name):
    row(label, f"{ours[0]:.2f} s", f"{ours[1]:,.0f} MB", f"{name}: {yardstick:.2f} s", f"{ours[0] / yardstick:.2f}")


def floor():
    return whole_process(sys.executable, "-c", FLOOR, runs=20)[0]


def small():
    for index in range(1000):
        shutil.copy(SPECS / "rooms.toml", Path(f"{index}.toml"))
    bare = floor()
    for command, name in (
        ("solve", "rooms"),
        ("validate", "rooms"),
        ("solve", "two-episodes"),
        ("solve", "four-by-three"),
    ):
        compare(f"{command} {name}", whole_process(COMMAND, command, SPECS / f"{name}.toml", runs=20), bare, "imports")
    compare("validate 1,000 specs", whole_process(COMMAND, "validate", "."), bare, "imports")


def write_logs(rows, states=700):
    import polars as pl
    from workloads import log_columns

    log = pl.DataFrame(log_columns(rows, states)).with_columns(state="s" + pl.col("state").cast(pl.String))
    log.write_csv("log.csv")
    log.write_parquet("log.parquet")
    if rows <= 10**7:
        log.sample(fraction=1, shuffle=True, seed=0).write_csv("shuffled.csv")


def logs(rows=10**7, files=("log.csv", "log.parquet", "shuffled.csv"), libraries=("polars", "pandas"), runs=3):
    apart(write_logs, rows)
    for file in files:
        command = [COMMAND, "solve", spec("log.json", discount=1, log={"file": file, "ending": "terminated"})]
        ours, value = (
            whole_process(*command, runs=runs),
            json.loads(subprocess.check_output([*command, "--format", "json"]))["results"][0]["values"]["s0"],
        )
        for library in libraries:
            script = [sys.executable, SCRIPTS / f"first_visit_{library}.py", file]
            assert abs(float(subprocess.check_output(script)) - value) < 1e-9
            compare(f"first-visit, {rows:,} rows, {file}", ours, whole_process(*script, runs=runs - 1)[0], library)


def huge_logs():
    logs(10**8, ["log.csv"], ["polars"], runs=1)


def write_export(rows):
    """Raw columns, beside the state and the reward that the formulas make of them."""
    import numpy as np
    import polars as pl
    from workloads import log_columns

    rng, log = np.random.default_rng(1), log_columns(rows, 60)
    raw = {"age": 20 + log["state"], "quantity": rng.integers(1, 5, rows), "price": rng.uniform(1, 20, rows).round(2)}
    pl.DataFrame(log | raw).with_columns(
        channel=pl.Series(["web", "shop", "test"]).gather(rng.choice(3, rows, p=[0.6, 0.35, 0.05])),
        state=pl.Series(["<40", "40-60", "60+"]).gather(np.digitize(raw["age"], [40, 60])),
        reward=(pl.col("quantity") * pl.col("price") - 2).round(2),
    ).write_csv("export.csv")


def shaped_logs(rows=10**7):
    """`let` and `where` should add under a half."""
    apart(write_export, rows)
    ready = {"file": "export.csv", "ending": "terminated"}
    formulas = {
        "where": "channel != 'test'",
        "let": {"band": "bin(age, [40, 60])", "margin": "quantity * price - 2"},
        "columns": {"state": "band", "reward": "margin"},
    }
    shaped, plain = (
        whole_process(COMMAND, "solve", spec("log.json", discount=1, log=log)) for log in (ready | formulas, ready)
    )
    compare(f"first-visit, {rows:,} rows, with let and where", shaped, plain[0], "the same file's ready columns")


def cut_logs():
    apart(write_logs, 10**6, 100_000)
    cut, whole = (
        whole_process(COMMAND, "solve", spec("log.json", discount=0.95, log={"file": "log.csv", "ending": ending}))
        for ending in ("truncated", "terminated")
    )
    compare("first-visit, 1,000,000 rows over 100,000 states, cut", cut, whole[0], "the same, terminated")


def savings(assets=150, levels=100):
    """Income follows a persistent chain. The 1.6 million pairs share 15,000 rows of outcomes."""
    level = [1.4 * (index / (levels - 1) - 0.5) for index in range(levels)]
    weights = [[math.exp(-50 * (later - 0.9 * now) ** 2) for later in level] for now in level]
    parameters = {"most": assets - 1, "gap": 5 / (assets - 1), "income": list(map(math.exp, level))}
    parameters["moves"] = [[weight / sum(one) for weight in one] for one in weights]
    section = {
        "state": {"held": "0..most", "level": f"0..{levels - 1}"},
        "action": {"kept": "0..most"},
        "random": {"later": "categorical(moves[level])"},
        "let": {"spent": "income[level] + 1.01 * gap * held - gap * kept"},
        "allowed": "spent > 0",
        "next": {"held": "kept", "level": "later"},
        "reward": "-1 / spent",
    }
    command = [COMMAND, "solve", spec("savings.json", discount=0.98, parameters=parameters, rules=section)]
    script, ours = [sys.executable, SCRIPTS / "savings_numpy.py", "savings.json"], whole_process(*command)
    compare("savings", ours, whole_process(*script)[0], "NumPy")
    found = json.loads(subprocess.check_output([*command, "--format", "json"]))["results"][0]["start_value"]
    assert abs(float(subprocess.check_output(script)) - found) < 1e-5


def write_edges():
    """Returns the time of the solve alone."""
    import polars as pl
    from workloads import garnet

    import spec_rl

    pairs = garnet(62_500)
    entries = pairs.transitions.tocoo()
    columns = {"from": pairs.state[entries.row], "action": pairs.action[entries.row], "to": entries.col}
    table = pl.DataFrame(columns | {"probability": entries.data, "reward": pairs.reward[entries.row]})
    table.write_csv("edges.csv")
    table.write_parquet("edges.parquet")
    return [timed(partial(spec_rl.solve, pairs.problem()))[0] for _ in range(2)]


def edges():
    first, again = apart(write_edges)
    first, again = apart(write_edges)  # now with a full compile cache
    for kind in ("csv", "parquet"):
        reading = whole_process(sys.executable, "-c", f"import polars; polars.read_{kind}('edges.{kind}')", runs=5)[0]
        ours = whole_process(
            COMMAND,
            "solve",
            spec("edges.json", discount=0.99, model={"edges": f"edges.{kind}"}),
            "--output",
            "values.parquet",
            runs=5,
        )
        compare(f"5,000,000 edges, {kind}", ours, 3 * reading + again, "3x Polars + a warm solve")
        compare(f"5,000,000 edges, {kind}", ours, 3 * reading + first, "3x Polars + a process's first solve")


def rules():
    bare, script = floor(), whole_process(sys.executable, SCRIPTS / "inventory_quantecon.py")[0]
    compare("inventory", whole_process(COMMAND, "solve", SPECS / "inventory.toml"), script, "NumPy and QuantEcon")
    compare("car rental", whole_process(COMMAND, "solve", SPECS / "car-rental.toml"), bare, "imports")
    compare(
        "a million states",
        whole_process(COMMAND, "solve", spec("tandem.json", discount=0.99, rules=TANDEM), runs=1),
        bare,
        "imports",
    )
    os.environ["NUMBA_CACHE_DIR"] = "cache"
    compare(
        "inventory, nothing compiled yet",
        whole_process(COMMAND, "solve", SPECS / "inventory.toml", runs=0),
        script,
        "NumPy and QuantEcon",
    )
    del os.environ["NUMBA_CACHE_DIR"]


def storage(hours=8760):
    prices = (f"{55 + 25 * math.sin(hour * math.pi / 12) + 9 * math.sin(hour**2):.2f}\n" for hour in range(hours))
    Path("storage-prices.csv").write_text("price\n" + "".join(prices))
    ours = whole_process(COMMAND, "solve", shutil.copy(SPECS / "storage.toml", "."), "--set", f"horizon={hours}")
    compare("storage, a price for each of 8,760 hours", ours, floor(), "imports")


def sweep():
    os.environ["NUMBA_NUM_THREADS"] = "1"
    command = [COMMAND, "solve", SPECS / "coupons.toml", "-a", "q-learning", "--set", "algorithm.episodes=3500000"]
    whole_process(*command, runs=0)
    command += ["--set", 'sweep={"algorithm.seed" = {from = 1, to = 200}}']
    compare(
        "200 runs, --jobs 2",
        whole_process(*command, "--jobs", 2, runs=0),
        whole_process(*command, runs=0)[0],
        "one process",
    )
    del os.environ["NUMBA_NUM_THREADS"]


def solve_garnet(states):
    """Built in place, so that the peak is the solver's: the seconds, the arrays' MB, and the process's peak MB."""
    import resource

    import numpy as np
    from scipy import sparse

    import spec_rl

    rng, pairs = np.random.default_rng(0), 8 * states
    chance = rng.random((pairs, 10))
    chance /= chance.sum(axis=1, keepdims=True)
    rows = (
        chance.ravel(),
        rng.integers(states, size=10 * pairs, dtype=np.int32),
        np.arange(0, 10 * pairs + 1, 10, dtype=np.int32),
    )
    model = spec_rl.Model.from_pairs(
        *np.divmod(np.arange(pairs, dtype=np.int32), 8), sparse.csr_array(rows, (pairs, states)), rng.random(pairs)
    )
    seconds = min(timed(lambda: spec_rl.solve(spec_rl.Problem(model, 0.99)).work)[0] for _ in range(2))
    arrays = sum(
        value.nbytes for value in (vars(model) | vars(model.outcomes)).values() if isinstance(value, np.ndarray)
    )
    return seconds, arrays / 2**20, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def growth():
    for states in (100_000, 300_000, 1_000_000):
        seconds, arrays, peak = apart(solve_garnet, states)
        row(
            f"solve {80 * states:,} outcomes in Python",
            f"{seconds:.2f} s",
            f"{peak:,.0f} MB",
            f"its arrays: {arrays:,.0f} MB",
            f"{peak / arrays:.2f}",
        )


if __name__ == "__main__":
    row("job", "time", "memory", "yardstick", "ours / yardstick")
    for name in sys.argv[1:] or (
        "small",
        "logs",
        "shaped_logs",
        "cut_logs",
        "edges",
        "rules",
        "savings",
        "sweep",
        "growth",
        "huge_logs",
    ):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            globals()[name]()
            os.chdir(HERE)
