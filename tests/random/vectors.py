"""The `vectors` feature: vectors of references, of derived pointers and of numbers."""

from typing import Callable

from arithmetic import below, compare, constant, convert, is_float, operate
from body import Body, digester, maker, statement
from kinds import (DOUBLE, FLOAT, I1, I8, I16, I32, I64, LINKS, MAYBE, NODE, Float, Int, Kind,
                   Pointer, Value, Vector, element_of, literal, mangled)
from objects import address, any_node, load, new_node, store, word


def any_kind(body: Body) -> Vector:
    kind = body.random.choice(body.module.vectors)
    assert isinstance(kind, Vector)
    return kind


def lane(body: Body, vector: Value, index: "Value | int") -> Value:
    return body.emit(element_of(vector.kind), f"extractelement {vector}, {word(index)}")


def shuffle(body: Body, first: Value, second: Value, lanes: list[int]) -> Value:
    mask = ", ".join(f"i32 {index}" for index in lanes)
    return body.emit(Vector(len(lanes), element_of(first.kind)),
                     f"shufflevector {first}, {second}, <{len(lanes)} x i32> <{mask}>")


@maker(Vector)
def make_vector(body: Body, kind: Vector) -> Value:
    element = kind.element
    if isinstance(element, Pointer) and element.offset and body.chance(0.6):
        if body.chance(0.5):
            base, distance = body.pick(NODE), literal(Vector(kind.count, I64), element.offset)
        else:
            base, distance = body.pick(Vector(kind.count, NODE)), word(element.offset)
        return body.emit(kind, f"getelementptr i8, {base}, {distance}")
    if element == MAYBE and body.chance(0.15):
        return Value(kind, ("zeroinitializer",))
    vector = poison = Value(kind, ("poison",))
    splat = body.chance(0.2)
    for index in range(1 if splat else kind.count):
        value = body.make(element) if body.chance(0.4) else body.pick(element)
        vector = body.emit(kind, f"insertelement {vector}, {value}, i32 {index}")
    return shuffle(body, vector, poison, [0] * kind.count) if splat else vector


@digester(Vector)
def digest_vector(body: Body, vector: Value) -> Value:
    assert isinstance(vector.kind, Vector)
    return body.combine(body.digest(lane(body, vector, i)) for i in range(vector.kind.count))


@statement(4, "vectors")
def access_lane(body: Body) -> None:
    kind = any_kind(body)
    vector = body.pick(kind)
    index = below(body, kind.count) if body.chance(0.3) else word(body.random.randrange(kind.count))
    if body.chance(0.5):
        body.keep(lane(body, vector, index))
    else:
        body.keep(body.emit(kind, f"insertelement {vector}, {body.pick(kind.element)}, {index}"))


@statement(3, "vectors")
def shuffle_lanes(body: Body) -> None:
    kind = any_kind(body)
    count = kind.count if body.chance(0.7) else body.random.choice([1, 2, 4, 5])
    lanes = body.random.choices(range(2 * kind.count), k=count)
    body.keep(shuffle(body, body.pick(kind), body.pick(kind), lanes))


@statement(2, "vectors")
def select_lanes(body: Body) -> None:
    kind = any_kind(body)
    first, second = body.pick(kind), body.make(kind)
    if kind.element == MAYBE:
        mask = body.binary("icmp ne", first, Value(kind, ("zeroinitializer",)))
    elif isinstance(kind.element, (Int, Float)):
        mask = compare(body, kind)
    else:
        mask = constant(body, Vector(kind.count, I1))
    body.keep(body.select(mask, first, second))


@statement(5, "vectors")
def calculate_lanes(body: Body) -> None:
    kind = any_kind(body)
    while not isinstance(kind.element, (Int, Float)):
        kind = any_kind(body)
    result = body.keep(operate(body, kind))
    if body.chance(0.3):
        numbers: list[Kind] = [I8, I16, I32, I64, FLOAT, DOUBLE]
        body.keep(convert(body, result, Vector(kind.count, body.random.choice(numbers))))
    if not is_float(kind) and body.chance(0.3):
        name = body.random.choice(["add", "mul", "xor", "or", "and", "smax", "umin"])
        reduction = f"@llvm.vector.reduce.{name}.{mangled(kind)}"
        body.keep(body.external(kind.element, reduction, result))


@statement(2, "vectors")
def access_links(body: Body) -> None:
    kind = Vector(body.random.choice([2, LINKS]), MAYBE)
    at = address(body, any_node(body), 8 * body.random.randint(0, LINKS - kind.count))
    body.keep(load(body, kind, at, 8))
    if body.chance(0.6):
        store(body, body.make(kind), at, 8)


@statement(3, "vectors")
def move_links(body: Body) -> None:
    """Does what a vectorized loop would: no lane is taken out, and seldom is there a safepoint."""
    kind = Vector(body.random.choice([2, LINKS]), MAYBE)
    null, suffix = Value(kind, ("zeroinitializer",)), f"v{kind.count}p1"
    nodes = [any_node(body) for _ in range(2)]
    other, eight = body.pick(kind), literal(I32, 8)

    def links() -> Value:
        return address(body, body.random.choice(nodes),
                       8 * body.random.randint(0, LINKS - kind.count))

    def mask() -> Value:
        return body.binary(body.random.choice(["icmp eq", "icmp ne"]), load(body, kind, links(), 8),
                           body.random.choice([null, other]))

    def mixed(vector: Value) -> Value:
        return shuffle(body, vector, body.random.choice([other, load(body, kind, links(), 8)]),
                       body.random.choices(range(2 * kind.count), k=kind.count))

    def gathered(vector: Value) -> Value:
        slots = body.emit(kind, f"getelementptr i8, {vector}, {word(8 - body.module.tag)}")
        return body.external(kind, f"@llvm.masked.gather.{suffix}.{suffix}", slots, eight,
                             body.binary("icmp ne", vector, null), other)

    def collected(vector: Value) -> Value:
        body.keep(new_node(body))
        return vector

    steps: list[Callable[[Value], Value]] = [
        mixed, gathered, collected, lambda vector: body.select(mask(), vector, other),
        lambda vector: body.choose(body.pick(I1), kind, lambda: mixed(vector), lambda: other),
        lambda vector: body.external(kind, f"@llvm.masked.load.{suffix}.p1", links(), eight, mask(),
                                     vector)]
    vector = load(body, kind, links(), 8)
    for step in body.random.choices(steps, k=body.random.randrange(4)):
        vector = step(vector)
    if body.chance(0.3):
        body.external(None, f"@llvm.masked.store.{suffix}.p1", vector, links(), eight, mask())
    else:
        store(body, vector, links(), 8)


@statement(1.5, "vectors", nests=True)
def scatter_pointers(body: Body) -> None:
    """Sends each lane a different way out of its node, and brings it back after safepoints."""
    count = body.random.choice([2, 3, 4])
    pointers, words = Vector(count, NODE), Vector(count, I64)
    base = body.pick(body.random.choice([NODE, pointers]))
    distances = body.binary("ashr", body.pick(words), body.random.choice([24, 44, 58]))
    away = body.emit(pointers, f"getelementptr i8, {base}, {distances}")
    body.keep(new_node(body))
    body.run()
    back = body.binary("sub", literal(words, body.module.data - body.module.tag), distances)
    data = body.emit(pointers, f"getelementptr i8, {away}, {back}")
    body.observe(*[load(body, I64, lane(body, data, index)) for index in range(count)])
