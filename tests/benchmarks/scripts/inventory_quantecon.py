"""The model of specs/inventory.toml, built with vectorised NumPy and solved with QuantEcon."""

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse, stats

level = np.arange(301)
left = stats.poisson.pmf(level[:, None] - level, 50)
left[:, 0] = stats.poisson.sf(level - 1, 50)
left[left < 1e-12] = 0
stock, filled = np.triu_indices(301)
order, kept = filled - stock, (left @ level)[filled]
reward = 5 * (filled - kept) - 2 * order - 100 * (order > 0) - 0.2 * kept
print(DiscreteDP(reward, sparse.csr_matrix(left)[filled], 0.99, stock, order).solve("pi").v[0])
