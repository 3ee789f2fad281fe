"""Allocates, reads and mutates nodes and tables, through references and derived pointers.

A node has the module's `slots`, then DATA_BYTES or more of data."""

from arithmetic import below, condition, is_float, without_nan
from body import Body, digester, maker, statement
from kinds import (CURSOR, DATA_BYTES, DOUBLE, FLOAT, GC, I8, I16, I32, I64, LINKS, MAYBE, NODE,
                   TABLE, TABLE_LENGTH, Cursor, Int, Kind, Pointer, Table, Value, literal, width)

NULL = literal(MAYBE, "null")


def word(number: "Value | int") -> Value:
    return number if isinstance(number, Value) else literal(I64, number)


def offset_by(body: Body, pointer: Value, distance: "Value | int", kind: Kind = NODE) -> Value:
    return body.emit(kind, f"getelementptr i8, {pointer}, {word(distance)}")


def is_null(body: Body, pointer: Value) -> Value:
    return body.binary("icmp eq", pointer, NULL)


def allocate(body: Body, kind: Kind, refs: "Value | int", size: "Value | int",
             allocator: str = "@sp_alloc") -> Value:
    body.spend(1)
    result = body.external(kind, allocator, word(refs), word(size))
    if body.module.reference and body.module.tag:
        return offset_by(body, result, body.module.tag, kind)
    return result


def address(body: Body, pointer: Value, offset: int) -> Value:
    """The address of a byte in the object that a pointer, which is not null, came from."""
    offset -= body.module.tag
    if pointer.kind == CURSOR:
        distance = Value(I64, pointer.names[1:])
        return offset_by(body, pointer, body.binary("sub", word(offset), distance))
    if isinstance(pointer.kind, Pointer) and pointer.kind.offset:
        return offset_by(body, pointer, offset - pointer.kind.offset)
    flag = "inbounds " if offset >= 0 and body.chance(0.5) else ""
    return body.emit(NODE, f"getelementptr {flag}i8, {pointer}, i64 {offset}")


def element(body: Body, table: Value, index: Value, kind: Kind = MAYBE) -> Value:
    return body.emit(NODE, f"getelementptr {kind}, {address(body, table, 0)}, {index}")


def load(body: Body, kind: Kind, at: Value, alignment: int = 0) -> Value:
    return body.emit(kind, f"load {kind}, {at}" + f", align {alignment}" * bool(alignment))


def store(body: Body, value: Value, at: Value, alignment: int = 0) -> None:
    body.do(f"store {value}, {at}" + f", align {alignment}" * bool(alignment))


def new_node(body: Body) -> Value:
    module = body.module
    size: "Value | int" = DATA_BYTES + body.random.choice([0, 0, 0, 0, 3, 8, 64, 479, 480, 2000])
    if body.chance(0.2):
        limit = body.random.choice([16, 100, 100, 1000, 1000, 300000])
        size = body.binary("add", below(body, limit), DATA_BYTES)
    node = allocate(body, NODE, len(module.slots), size)
    store(body, body.checksum(), address(body, node, module.data))
    if isinstance(size, Value):
        last = offset_by(body, address(body, node, module.data - 1), size)
        body.observe(load(body, I8, last))
        store(body, literal(I8, -1), last)
    for link in body.random.sample(range(LINKS), body.random.randint(0, 3)):
        child = body.find(lambda kind: kind in (NODE, MAYBE))
        if child:
            store(body, child, address(body, node, 8 * link))
    return node


def reference(body: Body) -> Value:
    """A MAYBE, often to a young node."""
    roll = body.random.random()
    if roll < 0.05:
        return NULL
    value = new_node(body) if roll < 0.4 else body.pick(NODE if roll < 0.7 else MAYBE)
    return value.viewed_as(MAYBE)


def not_null(body: Body, pointer: Value) -> Value:
    """The pointer, or if it is null one of the same offset into another node."""
    kind = pointer.kind
    if kind == CURSOR:
        other = Value(CURSOR, (body.pick(NODE).name, "0"))
    elif isinstance(kind, Pointer) and kind.nullable:
        other = body.pick(NODE)
        if kind.offset:
            other = offset_by(body, other, kind.offset, Pointer(kind.offset, False))
    else:
        return pointer
    return body.select(is_null(body, pointer), other, pointer)


def any_node(body: Body) -> Value:
    """Something that `address` takes, and that leads to a node."""
    pointer = body.find(lambda kind: isinstance(kind, (Pointer, Cursor)))
    return not_null(body, pointer) if pointer else body.pick(NODE)


@maker(Pointer)
def make_pointer(body: Body, kind: Pointer) -> Value:
    if kind == NODE:
        return new_node(body)
    node = body.pick(NODE)
    if kind == MAYBE and body.chance(0.5):
        return load(body, MAYBE, address(body, node, 8 * body.random.randrange(LINKS)))
    pointer = offset_by(body, node, kind.offset, kind) if kind.offset else node.viewed_as(kind)
    if kind.nullable and body.chance(0.6):
        return body.select(condition(body), pointer, NULL)
    return pointer


@maker(Cursor)
def make_cursor(body: Body, kind: Cursor) -> Value:
    if body.chance(0.15):
        return Value(kind, ("null", "0"))
    limit = 1 << body.random.choice([4, 7, 20, 44])
    distance = body.binary("sub", below(body, limit), body.random.randrange(limit))
    return Value(kind, (offset_by(body, body.pick(NODE), distance).name, distance.name))


@digester(Pointer, Cursor)
def digest_pointer(body: Body, pointer: Value) -> Value:
    def contents() -> Value:
        offsets = [0] + [body.random.randrange(8, DATA_BYTES, 8)] * body.chance(0.3)
        return body.combine(load(body, I64, address(body, pointer, body.module.data + offset))
                            for offset in offsets)

    if isinstance(pointer.kind, Pointer) and not pointer.kind.nullable:
        return contents()
    return body.choose(is_null(body, pointer), I64, lambda: word(7), contents)


@maker(Table)
def make_table(body: Body, kind: Table) -> Value:
    length = word(body.random.choice([TABLE_LENGTH, 9, 40, 511, 512]))
    if body.chance(0.5):
        length = body.binary("add", below(body, body.random.choice([8, 700, 20000])), TABLE_LENGTH)
    table = allocate(body, kind, length, body.random.choice([0, 0, 5, 16]))
    last = element(body, table, body.binary("sub", length, 1))
    store(body, reference(body), last)
    store(body, new_node(body), element(body, table, below(body, TABLE_LENGTH)))
    store(body, load(body, MAYBE, last), element(body, table, below(body, TABLE_LENGTH)))
    return table


@digester(Table)
def digest_table(body: Body, table: Value) -> Value:
    return body.digest(load(body, MAYBE, element(body, table, below(body, TABLE_LENGTH))))


@statement(9, typical=40)
def allocation(body: Body) -> None:
    for _ in range(body.random.choice([1, 1, 1, 2, 3])):
        body.keep(new_node(body))


@statement(8)
def new_value(body: Body) -> None:
    body.keep(body.make(body.random.choice(body.module.kinds)))


def slot(body: Body) -> tuple[Kind, Value]:
    """The kind and address of a reference in the heap."""
    if body.chance(0.2):
        return MAYBE, element(body, body.pick(TABLE), below(body, TABLE_LENGTH))
    if body.chance(0.2):
        return MAYBE, element(body, any_node(body), below(body, LINKS))
    index = body.random.randrange(len(body.module.slots))
    return body.module.slots[index], address(body, any_node(body), 8 * index)


@statement(7)
def read_slot(body: Body) -> None:
    value = body.keep(load(body, *slot(body)))
    if body.chance(0.5):
        body.keep(not_null(body, value))


@statement(8)
def write_slot(body: Body) -> None:
    kind, at = slot(body)
    store(body, reference(body) if kind == MAYBE else body.pick(kind), at)


@statement(5)
def access_data(body: Body) -> None:
    kind = body.random.choice([I8, I16, Int(24), I32, Int(48), I64, I64, Int(128), FLOAT, DOUBLE])
    offset = body.random.randint(0, DATA_BYTES - width(kind) // 8)
    at = address(body, any_node(body), body.module.data + offset)
    if body.chance(0.4):
        body.keep(load(body, kind, at, 1))
        return
    value = body.pick(kind)
    if is_float(kind):
        value = without_nan(body, value)
    elif body.chance(0.5):
        operation = body.random.choice(["add", "xor", "sub"])
        value = body.binary(operation, load(body, kind, at, 1), value)
    store(body, value, at, 1)


def advanced(body: Body, cursor: Value) -> Value:
    """Moves a cursor that is not null."""
    step = below(body, 4096) if body.chance(0.3) else word(body.random.choice([1, 8, -24, 1 << 21]))
    distance = body.binary("add", Value(I64, cursor.names[1:]), step)
    return Value(CURSOR, (offset_by(body, cursor, step).name, distance.name))


@statement(4)
def advance_cursor(body: Body) -> None:
    body.keep(advanced(body, not_null(body, body.pick(CURSOR))))


@statement(2)
def derive(body: Body) -> None:
    """Derives one pointer from another; the result is never one that may escape."""
    module = body.module
    source = not_null(body, body.pick(body.random.choice(module.derived)))
    offset = body.random.choice([k.offset for k in module.derived if not module.may_escape(k)])
    assert isinstance(source.kind, Pointer)
    body.keep(offset_by(body, source, offset - source.kind.offset, Pointer(offset, False)))


@statement(2)
def compare_references(body: Body) -> None:
    predicate = body.random.choice(["eq", "ne"])
    body.keep(body.binary(f"icmp {predicate}", body.pick(NODE), body.pick(MAYBE)))


@statement(1)
def collect(body: Body) -> None:
    body.spend(2)
    body.external(None, "@sp_collect")


@statement(1, "places")
def publish(body: Body) -> None:
    """Passes nodes between functions, and lets them grow old."""
    body.keep(body.emit(MAYBE, f"load {GC}, ptr @latest"))
    body.do(f"store {body.pick(NODE)}, ptr @latest")


@statement(1, nests=True, typical=0.1)
def crowd(body: Body) -> None:
    """Keeps far more values live than there are registers."""
    count = body.random.choice([8, 12, 20, 45, 70])
    if count > 4 * body.statements_left or not body.affords(count):
        return
    mixes: list[list[Kind]] = [[NODE], [NODE, MAYBE, CURSOR], [NODE, I64, DOUBLE]]
    kinds = body.random.choice([*mixes, body.module.kinds])
    values = [body.make(body.random.choice(kinds)) for _ in range(count)]
    body.keep(new_node(body))
    body.run()
    body.random.shuffle(values)
    body.observe(*values)
