"""A savings problem by modified policy iteration, as an expert would write it in NumPy. It reads the spec's figures."""

import json
import sys
from pathlib import Path

import numpy as np

spec = json.loads(Path(sys.argv[1]).read_text())
discount, income, moves = spec["discount"], *(np.array(spec["parameters"][name]) for name in ("income", "moves"))
assets = spec["parameters"]["gap"] * np.arange(spec["parameters"]["most"] + 1)
spent = income[:, None, None] + 1.01 * assets[:, None] - assets  # by level, assets held and assets kept
utility = np.divide(-1, spent, out=np.full(spent.shape, -np.inf), where=spent > 0)
values, width = np.zeros(spent.shape[:2]), np.inf
while width > 1e-7:
    q = utility + discount * (moves @ values)[:, None]
    kept = q.argmax(axis=2)
    improved, paid = (np.take_along_axis(table, kept[..., None], axis=2)[..., 0] for table in (q, utility))
    ahead = (improved - values) * discount / (1 - discount)
    estimate, width, values = improved + (ahead.min() + ahead.max()) / 2, np.ptp(ahead), improved
    for _ in range(40):
        values = paid + discount * np.take_along_axis(moves @ values, kept, axis=1)
print(estimate.mean())
