"""The figures that the specs expect, worked out again with nothing from the product."""

import csv
import tomllib
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import lognorm, poisson

from support import SPECS, run


def expected(name):
    return tomllib.loads((SPECS / f"{name}.toml").read_text())["expect"]


def capped_poisson(mean, cap):
    return np.append(poisson.pmf(np.arange(cap), mean), poisson.sf(cap - 1, mean))


def test_every_spec_meets_its_expectations():
    finished = run("check", SPECS)
    assert finished.exit_code == 0, finished.output
    assert "no expectations" not in finished.stdout and "clipped-range" not in finished.output


def test_car_rental():
    def branch(requests, returns):
        moves, income = np.zeros((21, 21)), np.zeros(21)
        for cars in range(21):
            for rented, chance in enumerate(capped_poisson(requests, cars)):
                income[cars] += 10 * rented * chance
                moves[cars, cars - rented :] += chance * capped_poisson(returns, 20 - cars + rented)
        return moves, income

    (moves1, income1), (moves2, income2), values = branch(3, 3), branch(4, 2), np.zeros((21, 21))
    first, second, move = np.meshgrid(range(21), range(21), range(-5, 6), indexing="ij")
    for _ in range(250):
        morning = income1[:, None] + income2 + 0.9 * moves1 @ values @ moves2.T
        q = morning[np.clip(first - move, 0, 20), np.clip(second + move, 0, 20)] - 2 * abs(move)
        q[(move > first) | (-move > second)] = -np.inf
        values = q.max(axis=2)
    assert list(expected("car-rental")["values"].values()) == pytest.approx([values[0, 0], values[20, 20]], abs=1e-4)
    assert [q[20, 0].argmax() - 5, q[0, 20].argmax() - 5] == [5, -4]


def test_inventory():
    level, left = np.arange(301), np.zeros((301, 301))
    for filled in level:
        left[filled, : filled + 1] = capped_poisson(50, filled)[::-1]
    kept, order, values = left @ level, level - level[:, None], np.zeros(301)
    cost = np.where(order < 0, np.inf, 2 * order + 100 * (order > 0))
    for _ in range(2500):
        values = (5 * (level - kept) - 0.2 * kept + 0.99 * left @ values - cost).max(axis=1)
    assert expected("inventory")["start_value"] == pytest.approx(values[0], abs=1e-4)


def test_machine_replacement():
    running = [2, 4, 7, 11, 16, 22, 30]
    assert expected("machine-replacement")["gain"] == min((sum(running[:k]) + 0.3 * 80) / k for k in range(1, 7))


def test_queue_admission():
    def gain(threshold):
        share = (0.45 / 0.55) ** np.arange(threshold + 1)
        share /= share.sum()
        return 20 * 0.45 * (1 - share[-1]) - 0.5 * share @ np.arange(threshold + 1)

    assert expected("queue-admission")["gain"] == pytest.approx(max(map(gain, range(31))), abs=1e-6)


def test_subscriptions():
    with (SPECS / "subscriptions.csv").open() as file:
        invoices = sorted(list(csv.reader(file))[2:])
    later, returns = defaultdict(float), defaultdict(dict)
    for _, account, kind, seats, price, refund, _ in reversed(invoices):
        if kind == "customer":
            margin = int(seats) * (float(price[1:]) - 3) - float(refund[1:] or 0)
            later[account] = margin + 0.99 * later[account]
            returns["<5" if int(seats) < 5 else "5-20" if int(seats) < 20 else "20+"][account] = later[account]
    values = {size: np.mean(list(first.values())) for size, first in returns.items()}
    assert expected("subscriptions")["values"] == pytest.approx(values, abs=1e-4)


def test_savings():
    law = lognorm(0.3, scale=np.exp(-0.045))
    incomes = [7 * law.expect(lb=law.ppf(k / 7), ub=law.ppf((k + 1) / 7)) for k in range(7)]
    cash, spent, values = np.linspace(0.25, 8, 156), np.linspace(0.02, 1, 50), np.zeros(156)
    later = 1.03 * np.outer(cash, 1 - spent)[..., None] + incomes
    for _ in range(400):
        q = np.log(np.outer(cash, spent)) + 0.95 * np.interp(later, cash, values).mean(axis=2)
        values = q.max(axis=1)
    assert expected("savings")["start_value"] == pytest.approx(np.interp(1, cash, values), abs=1e-5)
    assert expected("savings")["policy"] == {f"cash={cash[i]:g}": f"spent={spent[q[i].argmax()]:g}" for i in (10, 75)}


def test_seat_pricing():
    @cache
    def worth(days, seats):
        if not days or not seats:
            return 25 * seats
        offers = zip([80, 120, 160, 220], [0.7, 0.45, 0.28, 0.12])
        return max(p * (fare + worth(days - 1, seats - 1)) + (1 - p) * worth(days - 1, seats) for fare, p in offers)

    assert expected("seat-pricing")["start_value"] == pytest.approx(worth(60, 20), abs=1e-4)


def test_storage():
    """As a linear program in what is bought and sold each hour."""
    price = np.loadtxt(SPECS / "storage-prices.csv", delimiter=",", skiprows=1)[:, 1]
    charge = np.hstack([np.tri(168), -np.tri(168)])
    cost = np.append(price / 0.9 + 2, 2 - 0.9 * price)
    best = linprog(cost, np.vstack([charge, -charge]), np.repeat([20, 0], 168), bounds=(0, 5))
    assert expected("storage")["start_value"] == pytest.approx(-best.fun, abs=1e-4)


def test_spare_parts():
    def month(stock, order):
        chances, left = capped_poisson(2, stock), stock - np.arange(stock + 1)
        short = 2 - chances @ np.arange(stock + 1)
        return np.bincount(left + order, chances, 17), 300 * (order > 0) + 20 * chances @ left + 250 * short, short

    pairs = [(stock, order) for stock in range(17) for order in range(17 - stock)]
    moves, cost, short = map(np.array, zip(*(month(*pair) for pair in pairs)))
    flow = np.vstack([np.eye(17)[[stock for stock, _ in pairs]].T - moves.T, np.ones(len(pairs))])
    followed = [(0, None if order == (13 - stock) * (stock <= 5) else 0) for stock, order in pairs]
    best, proposed = (linprog(cost, A_eq=flow, b_eq=np.eye(18)[-1], bounds=one) for one in ((0, None), followed))
    expect = expected("spare-parts")
    assert [best.fun, proposed.fun] == pytest.approx([expect["gain"], expect["policies"]["proposed"]["gain"]], abs=1e-3)
    assert short @ proposed.x / 2 <= 0.02


@pytest.mark.parametrize(("policy", "onset", "price"), [("never", 0.03, 0), ("always", 0.021, 1500)])
def test_prevention(policy, onset, price):
    cohort, cost, years = np.array([1.0, 0, 0]), 0, 0
    for year in range(30):
        cost += cohort @ [price, 3000, 14000] / 1.03**year
        years += cohort @ [1, 0.75, 0.5] / 1.03**year
        dies = 0.005 * 1.09**year
        cohort = cohort @ [[1 - dies - onset, onset, 0], [0, 0.9 - dies, 0.1], [0, 0, 0.8]]
    wanted = expected("prevention")["policies"][policy]["measures"]
    assert {"cost": cost, "healthy_years": years} == pytest.approx(wanted, abs=1e-3)
