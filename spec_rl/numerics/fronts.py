"""Elimination in small dense matrices, one for each group of a dissection (Duff and Reid, 1983).

A group's front holds its own states and its border: the later ones that it is linked to. What is left of the front,
once its own are eliminated, waits on a stack for the group that has the first of the border.
"""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics.chain import Chain
from spec_rl.numerics.components import Components
from spec_rl.numerics.dissection import dissected
from spec_rl.numerics.elimination import UNDERFLOW, Elimination, Factors
from spec_rl.numerics.graph import Graph
from spec_rl.numerics.kernels import Kernel, signed
from spec_rl.problem.arrays import Floats, Ints, offsets

MOST_ENTRIES = 300_000_000


class Links(NamedTuple):
    """Each state's transitions, and after them those that lead to it."""

    first: Ints
    middle: Ints
    other: Ints
    weight: Floats


class Plan(NamedTuple):
    order: Ints
    place: Ints
    first_place: Ints
    """The offsets of the groups."""
    first_member: Ints
    member: Ints
    """The places in each group's front: its own, and then its border."""
    children: Ints
    """How many remainders each group takes from the stack."""
    stack: Ints
    slot: Ints
    """For each place, where it stands in the front in hand."""


class Fronts:
    """The plan of an elimination, which shows what it would cost."""

    def __init__(self, chain: Chain, most_work: float) -> None:
        size, self._links = len(chain.first) - 1, _linked(chain)
        order, first = dissected(Graph(self._links.first, self._links.other).typed())
        place = np.empty_like(order)
        place[order] = np.arange(size, dtype=np.uint32)
        first_member, children, stack = np.zeros((3, len(first)), np.int64)
        member, self._entries = np.empty(30 * size + len(chain.successor), np.uint32), np.zeros(size, np.int64)
        self._plan = Plan(order, place, first, first_member, member, children, stack, np.full(size, -1, np.int32))
        outline = _outline.sized(10 * len(chain.successor))
        self.work, self._stacked = outline(
            self._links, self._plan, np.empty_like(stack), self._entries, float(most_work)
        )
        self.affordable = self.work <= most_work and self._entries.sum() + self._stacked <= MOST_ENTRIES

    def eliminate(self, leak: Floats) -> Elimination | None:
        """`None` if some state has no way on."""
        plan, first = self._plan, offsets(self._entries).astype(np.uint32)
        factors = Factors(
            first,
            first[:-1].copy(),
            np.empty_like(plan.order),
            np.empty(first[-1], np.uint32),
            np.empty(first[-1]),
            np.empty(len(leak)),
        )
        widest = int(np.diff(plan.first_member).max())
        front, remainders = np.empty(widest * (widest + 1)), np.empty(self._stacked)
        if not _eliminate.sized(int(self.work))(
            self._links, leak, plan, factors, front, remainders, np.empty(widest + 1, np.uint32)
        ):
            return None
        return Elimination(factors, Components(plan.order, np.array([0, len(leak)], np.int32), plan.place), self.work)


def _linked(chain: Chain) -> Links:
    size, entries = len(chain.first) - 1, len(chain.successor)
    links = Links(
        np.zeros(size + 1, np.uint32),
        np.empty(size, np.uint32),
        np.empty(2 * entries, np.uint32),
        np.empty(2 * entries),
    )
    _link.sized(4 * entries)(chain, links)
    return links


@Kernel
def _link(chain: Chain, links: Links) -> None:
    for target in chain.successor:
        links.first[target + 1] += 1
    for state in range(len(links.middle)):
        links.first[state + 1] += links.first[state] + (chain.first[state + 1] - chain.first[state])
        links.middle[state] = links.first[state + 1]
    for state in range(len(links.middle)):
        for entry in range(chain.first[state], chain.first[state + 1]):
            target, weight = chain.successor[entry], chain.weight[entry]
            links.middle[target] -= 1
            forward, backward = links.first[state] + (entry - chain.first[state]), links.middle[target]
            links.other[forward], links.weight[forward] = target, weight
            links.other[backward], links.weight[backward] = state, weight


def _enlist(plan: Plan, group: int, place: int, count: int) -> int:
    if place >= plan.first_place[group + 1] and plan.slot[place] != group:
        plan.slot[place], plan.member[count] = group, place
        count += 1
    return count


def _border(plan: Plan, group: int) -> tuple[int, int]:
    return plan.first_member[group] + plan.first_place[group + 1] - plan.first_place[group], plan.first_member[
        group + 1
    ]


@Kernel
def _outline(links: Links, plan: Plan, lowest: Ints, entries: Ints, most_work: float) -> tuple[float, int]:
    """Find the borders, and count each row's entries. Returns the work, and the most that the stack will hold."""
    work, count, held, stacked, most_stacked = 0.0, 0, 0, 0, 0
    for group in range(len(plan.first_place) - 1):
        low, high = plan.first_place[group], plan.first_place[group + 1]
        if count + len(plan.order) > len(plan.member) or work > most_work:
            return 2 * most_work + 1, 0
        for place in range(low, high):
            plan.member[count + place - low] = place
        count += high - low
        for place in range(low, high):
            state = plan.order[place]
            for link in range(links.first[state], links.first[state + 1]):
                count = _enlist(plan, group, plan.place[links.other[link]], count)
        while held and lowest[plan.stack[held - 1]] < high:
            held, plan.children[group] = held - 1, plan.children[group] + 1
            begin, end = _border(plan, plan.stack[held])
            stacked -= (end - begin) * (end - begin + 1)
            for slot in range(begin, end):
                count = _enlist(plan, group, plan.member[slot], count)
        plan.first_member[group + 1], lowest[group] = count, len(plan.order)
        own, width = high - low, count - plan.first_member[group]
        for slot in range(width):
            place = signed(plan.member[count - width + slot])
            entries[place] += width if slot < own else own
            lowest[group] = lowest[group] if slot < own else min(lowest[group], place)
        if width > own:
            plan.stack[held], held = group, held + 1
            stacked += (width - own) * (width - own + 1)
        work, most_stacked = work + (float(width + 1) ** 3 - float(width - own) ** 3) / 3, max(most_stacked, stacked)
    return work, most_stacked


def _pass_through(row: Floats, front: Floats, pivots: int) -> None:
    """Send a row's weights on the first states on to where those lead. Four at once read the row a quarter as often."""
    stride = len(row)
    for pivot in range(0, pivots, 4):
        after = min(pivot + 4, pivots)
        for one in range(pivot, after):
            for column in range(one + 1, after):
                row[column] += row[one] * front[one * stride + column]
        # A short last batch repeats its last pivot, with no weight.
        last, rest = after - 1, row[after:]
        second, third = min(pivot + 1, last), min(pivot + 2, last)
        a, b, c, d = (
            row[pivot],
            row[second] * (second > pivot),
            row[third] * (third > second),
            row[last] * (last > third),
        )
        w, x = front[pivot * stride + after :], front[second * stride + after :]
        y, z = front[third * stride + after :], front[last * stride + after :]
        for column in range(len(rest) if a + b + c + d > 0 else 0):
            rest[column] += (a * w[column] + b * x[column]) + (c * y[column] + d * z[column])


def _keep(factors: Factors, row: Floats, member: Ints, entry: int) -> int:
    for column in range(len(member)):
        if row[column] > 0:
            factors.column[entry], factors.weight[entry] = member[column], row[column]
            entry += 1
    return entry


@Kernel
def _eliminate(
    links: Links, leak: Floats, plan: Plan, factors: Factors, front: Floats, remainders: Floats, slots: Ints
) -> bool:
    """A front's last column is the leak. Its diagonal is never read."""
    held = stacked = 0
    for group in range(len(plan.first_place) - 1):
        low, own = plan.first_place[group], plan.first_place[group + 1] - plan.first_place[group]
        member = plan.member[plan.first_member[group] : plan.first_member[group + 1]]
        width, stride = len(member), len(member) + 1
        for cell in range(width * stride):
            front[cell] = 0.0
        for slot in range(width):
            plan.slot[member[slot]] = slot
        for slot in range(own):
            state = plan.order[low + slot]
            front[slot * stride + width] = leak[state]
            for link in range(links.first[state], links.first[state + 1]):
                place = plan.place[links.other[link]]
                if link < links.middle[state] and place >= low:
                    front[slot * stride + plan.slot[place]] += links.weight[link]
                elif link >= links.middle[state] and place >= low + own:
                    front[plan.slot[place] * stride + slot] += links.weight[link]
        for _ in range(plan.children[group]):
            held -= 1
            begin, end = _border(plan, plan.stack[held])
            size = end - begin
            for slot in range(size):
                slots[slot] = plan.slot[plan.member[begin + slot]]
            slots[size], stacked = width, stacked - size * (size + 1)
            for slot in range(size):
                row, left = front[slots[slot] * stride :], remainders[stacked + slot * (size + 1) :]
                for column in range(size + 1):
                    row[slots[column]] += left[column]
        for slot in range(width):
            row, place, pivots = front[slot * stride : (slot + 1) * stride], member[slot], min(slot, own)
            _pass_through(row, front, pivots)
            factors.middle[place] = entry = _keep(factors, row, member[:pivots], signed(factors.middle[place]))
            onward, moving = row[pivots + (slot < own) :], 0.0
            if slot >= own:
                left = remainders[stacked:]
                for column in range(len(onward)):
                    left[column] = onward[column]
                stacked += len(onward)
                continue
            for weight in onward:
                moving += weight
            if not moving > UNDERFLOW:
                return False
            for column in range(len(onward)):
                onward[column] /= moving
            factors.moving[place], factors.last[place] = moving, _keep(factors, onward, member[slot + 1 :], entry)
        if width > own:
            plan.stack[held], held = group, held + 1
    return True
