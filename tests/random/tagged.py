"""The `tagged` feature: values that are a small integer or a reference, under either scheme."""

from body import Body, digester, maker, statement
from kinds import I64, MAYBE, NODE, TAGGED, Kind, Tagged, Value
from objects import NULL, is_null, load, new_node, not_null, offset_by, reference, word


def bits_of(body: Body, value: Value) -> Value:
    if body.module.reference:
        return body.cast("ptrtoint", value, I64)
    return body.external(I64, "@llvm.experimental.gc.ptrtoint", value)


def from_bits(body: Body, bits: Value, kind: Kind) -> Value:
    if body.module.reference:
        return body.cast("inttoptr", bits, kind)
    return body.external(kind, "@llvm.experimental.gc.inttoptr", bits)


def is_integer(body: Body, value: Value) -> Value:
    return body.binary("icmp ne", body.binary("and", bits_of(body, value), 1), body.module.tag)


def tag_integer(body: Body, number: Value) -> Value:
    bits = body.binary("shl", number, 1)
    return from_bits(body, bits if body.module.tag else body.binary("or", bits, 1), TAGGED)


def untagged_data(body: Body, node: Value) -> Value:
    """The address of a node's data, by one of the ways that front ends remove a tag."""
    data, roll = body.module.data, body.random.random()
    if roll < 0.4:
        return offset_by(body, body.external(NODE, "@llvm.ptrmask.p1.i64", node, word(-8)), data)
    bits = bits_of(body, node)
    bits = body.binary("and", bits, -2) if roll < 0.7 else body.binary("sub", bits, body.module.tag)
    return from_bits(body, body.binary("add", bits, data), NODE)


@maker(Tagged)
def make_tagged(body: Body, kind: Tagged) -> Value:
    if body.chance(0.5):
        return tag_integer(body, body.pick(I64))
    return reference(body).viewed_as(kind)


@digester(Tagged)
def digest_tagged(body: Body, value: Value) -> Value:
    def contents() -> Value:
        return body.choose(is_null(body, value), I64, lambda: word(3),
                           lambda: load(body, I64, untagged_data(body, value)))

    return body.choose(is_integer(body, value), I64,
                       lambda: body.binary("ashr", bits_of(body, value), 1), contents)


@statement(4, "tagged")
def add_or_box(body: Body) -> None:
    """Adds two small integers in their tagged form; anything else gives a new node."""
    a, b = body.pick(TAGGED), body.pick(TAGGED)

    def add() -> Value:
        total = body.binary("add", bits_of(body, a), bits_of(body, b))
        return from_bits(body, body.binary("sub", total, 1 - body.module.tag), TAGGED)

    both = body.binary("and", is_integer(body, a), is_integer(body, b))
    body.keep(body.choose(both, TAGGED, add, lambda: new_node(body)))


@statement(2, "tagged")
def narrow_to_node(body: Body) -> None:
    value = body.pick(TAGGED)
    body.keep(not_null(body, body.select(is_integer(body, value), NULL, value.viewed_as(MAYBE))))


@statement(2, "tagged", nests=True)
def hold_untagged(body: Body) -> None:
    at = untagged_data(body, body.pick(NODE))
    body.keep(new_node(body))
    body.run(2)
    body.keep(load(body, I64, at))
