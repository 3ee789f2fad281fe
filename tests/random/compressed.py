"""The `compressed` feature: 4-byte references in values and in objects of their own (boxes)."""

from arithmetic import below
from body import Body, digester, maker, statement
from kinds import BOX, BOX_LENGTH, I64, MAYBE, Box, Compressed, Kind, Value, layout, round_up
from objects import address, allocate, element, load, not_null, reference, store, word


def recode(body: Body, value: Value, kind: Kind) -> Value:
    return body.cast("bitcast" if body.module.reference else "addrspacecast", value, kind)


def box_data(body: Body, box: Value) -> Value:
    return address(body, box, round_up(BOX_LENGTH * layout(body.module.compressed)[0], 8))


def box_slot(body: Body, box: Value) -> Value:
    index = below(body, BOX_LENGTH) if body.chance(0.5) else word(body.random.randrange(BOX_LENGTH))
    return element(body, box, index, body.module.compressed)


@maker(Compressed)
def make_compressed(body: Body, kind: Compressed) -> Value:
    return recode(body, reference(body), kind)


@digester(Compressed)
def digest_compressed(body: Body, value: Value) -> Value:
    return body.digest(recode(body, value, MAYBE))


@maker(Box)
def make_box(body: Body, kind: Box) -> Value:
    size = body.binary("add", below(body, 900), 8) if body.chance(0.3) else word(8)
    allocator = "@sp_alloc" if body.module.reference else "@sp_alloc_compressed"
    box = allocate(body, kind, BOX_LENGTH, size, allocator)
    store(body, body.checksum(), box_data(body, box))
    for _ in range(3):
        store(body, body.pick(body.module.compressed), box_slot(body, box))
    return box


@digester(Box)
def digest_box(body: Body, box: Value) -> Value:
    held = load(body, body.module.compressed, box_slot(body, box))
    return body.combine([load(body, I64, box_data(body, box)), body.digest(held)])


@statement(6, "compressed")
def access_box(body: Body) -> None:
    kind = body.module.compressed
    at = box_slot(body, body.pick(BOX))
    body.keep(load(body, kind, at))
    if body.chance(0.7):
        store(body, body.make(kind) if body.chance(0.6) else body.pick(kind), at)


@statement(3, "compressed")
def widen(body: Body) -> None:
    value, other = body.pick(body.module.compressed), body.pick(body.module.compressed)
    body.keep(body.binary("icmp eq", value, other))
    body.keep(not_null(body, recode(body, value, MAYBE)))
