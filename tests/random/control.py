"""Branches, switches, loops and early exits. Every cycle counts down, so all of them end."""

from contextlib import contextmanager
from typing import Iterator

from arithmetic import below, condition, convert, one_in
from body import Block, Body, Edge, statement
from kinds import CURSOR, I8, I16, I32, I64, LINKS, MAYBE, NODE, Value, literal
from objects import address, advanced, is_null, load, new_node, not_null, word

MAX_FREQUENCY = 30


def merge(body: Body) -> Block:
    return body.block(body.random.choice([0, 1, 2, 3, 4, 7]))


def trip_count(body: Body) -> int:
    return body.random.randint(1, max(1, min(6, int(MAX_FREQUENCY / body.frequency))))


@contextmanager
def only_if(body: Body, test: Value, probability: float) -> Iterator[None]:
    """Wraps code that ends its own block."""
    side, rest = body.block(), body.block()
    body.branch(test, Edge(side, []), Edge(rest, []))
    body.enter(side)
    with body.repeated(probability):
        yield
    body.enter(rest)


def give_back(body: Body) -> None:
    kind = body.function.signature.result
    result = body.pick(kind) if kind else "void"
    body.retire()
    body.terminate(f"ret {result}")


def run_arms(body: Body, arms: list[Block], after: Block) -> None:
    """Each arm goes on to `after`, or falls through into the next."""
    for arm, following in zip(arms, [*arms[1:], after]):
        body.enter(arm)
        with body.repeated(0.7):
            body.run()
        body.leave(following if body.chance(0.15) else after)
    body.enter(after)


@statement(5, nests=True)
def conditional(body: Body) -> None:
    test = condition(body)
    after = merge(body)
    arms = [body.block() for _ in range(body.random.randint(1, 2))]
    body.branch(test, body.edge(arms[0]), body.edge([*arms, after][1]))
    run_arms(body, arms, after)


@statement(2, nests=True)
def switch(body: Body) -> None:
    count = body.random.choice([2, 4, 7, 16])
    kind = body.random.choice([I8, I16, I32, I64])
    start = body.random.choice([0, 0, 1, -3, 120, 1 << 40])
    stride = body.random.choice([1, 1, 1, 3, 1001])
    index = convert(body, below(body, count + 1), kind)
    selector = body.binary("add", body.binary("mul", index, stride), start)
    after = merge(body)
    arms = [body.block(body.random.choice([0, 0, 2])) for _ in range(body.random.randint(1, 3))]
    edges = [body.edge(block) for block in [*arms, after]]
    taken = edges[:-1] + body.random.choices(edges, k=count + 1 - len(arms))
    body.random.shuffle(taken)
    cases = " ".join(f"{literal(kind, start + number * stride)}, {edge}"
                     for number, edge in enumerate(taken[1:]))
    body.terminate(f"switch {selector}, {taken[0]} [{cases}]", *taken)
    run_arms(body, arms, after)


@statement(4, nests=True)
def loop(body: Body) -> None:
    """A counted loop, which may also step a derived pointer or follow links."""
    trips = trip_count(body)
    limit = word(trips) if body.chance(0.5) else body.binary("add", below(body, trips), 1)
    carried = []
    if body.chance(0.5):
        carried.append(not_null(body, body.pick(CURSOR)) if body.chance(0.7) else body.pick(NODE))
    after = merge(body)
    header = body.block(body.random.randint(0, 6), [I64, *(value.kind for value in carried)])
    body.jump(body.edge(header, word(0), *carried))
    count, *carried = body.enter(header)
    body.pool += [count, *carried]
    latch = merge(body)
    body.exits += [after, latch]
    with body.repeated(trips):
        body.run()
        if carried and body.chance(0.5):
            body.keep(new_node(body))
        body.leave(latch)
        del body.exits[-2:]
        body.enter(latch)
        count = body.binary("add", count, 1)
        again = body.binary(body.random.choice(["icmp ult", "icmp ne", "icmp slt"]), count, limit)
        for index, value in enumerate(carried):
            if value.kind == CURSOR:
                carried[index] = body.keep(advanced(body, value))
            else:
                link = load(body, MAYBE, address(body, value, 8 * body.random.randrange(LINKS)))
                again = body.binary("and", again, body.binary("xor", is_null(body, link), 1))
                carried[index] = link
        back, out = body.edge(header, count, *carried), body.edge(after)
        body.retire(after.pool)
    body.branch(again, back, out)
    body.enter(after)


@statement(1.2, nests=True)
def irreducible_loop(body: Body) -> None:
    """Blocks that jump among each other until their fuel is gone, entered at two of them."""
    trips, test = trip_count(body), condition(body)
    after = merge(body)
    count = body.random.randint(2, 3)
    states = [body.block(body.random.randint(0, 4), [I64]) for _ in range(count)]
    body.branch(test, body.edge(states[0], word(trips)), body.edge(states[1], word(trips)))
    for index, state in enumerate(states):
        fuel, = body.enter(state)
        with body.repeated(max(1, trips / count)):
            body.run(2)
            with only_if(body, body.binary("icmp eq", fuel, 0), 0.5):
                body.leave(after)
            fuel, test = body.binary("sub", fuel, 1), condition(body)
            onward = body.edge(states[(index + 1) % count], fuel)
            other = body.edge(states[(index + 2) % count], fuel)
            body.retire(after.pool)
        body.branch(test, onward, other)
    body.enter(after)


@statement(3)
def break_or_continue(body: Body) -> None:
    if body.exits:
        test, rest = one_in(body, 4), body.block()
        body.branch(test, body.edge(body.random.choice(body.exits)), Edge(rest, []))
        body.enter(rest)


@statement(0.5)
def early_return(body: Body) -> None:
    if body.nesting > 1:
        with only_if(body, one_in(body, 8), 0.125):
            give_back(body)
