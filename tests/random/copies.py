"""The `copies` feature: what C does with memory that holds references, without their types."""

from arithmetic import below
from body import Body, statement
from calls import PLAIN, RAW
from kinds import (CURSOR, DATA_BYTES, GC, I1, I8, I32, I64, LINK_ARRAY, LINKS, MAYBE, NODE, TABLE,
                   TABLE_LENGTH, Aggregate, Place, Value, layout, literal)
from module import Function, Module
from objects import address, advanced, any_node, element, load, new_node, reference, store, word
from places import any_place, shape_of


def space(pointer: Value) -> str:
    return "p0" if isinstance(pointer.kind, Place) else "p1"


def copy(body: Body, target: Value, source: Value, size: Value, may_overlap: bool = False) -> None:
    """LLVM's memcpy allows the two ranges to be the very same."""
    name = "memmove" if may_overlap or body.chance(0.3) else "memcpy"
    body.external(None, f"@llvm.{name}.{space(target)}.{space(source)}.i64",
                  target, source, size, literal(I1, 0))


def clear(body: Body, target: Value, size: Value) -> None:
    body.external(None, f"@llvm.memset.{space(target)}.i64", target, literal(I8, 0), size,
                  literal(I1, 0))


def links(body: Body) -> Value:
    """The address of LINKS references: in a node, a table, an alloca or a global."""
    roll = body.random.random()
    if roll < 0.4:
        return body.pick(Place(LINK_ARRAY))
    return address(body, body.pick(TABLE) if roll < 0.55 else any_node(body), 0)


@statement(4, "copies")
def copy_links(body: Body) -> None:
    size = word(8 * body.random.randint(1, LINKS))
    if body.chance(0.3):
        size = body.binary("shl", below(body, LINKS + 1), 3)
    if body.chance(0.1):
        clear(body, links(body), size)
    else:
        copy(body, links(body), links(body), size)


@statement(1.5, "copies")
def copy_node(body: Body) -> None:
    source = body.keep(new_node(body)) if body.chance(0.5) else any_node(body)
    target = body.keep(new_node(body)) if body.chance(0.5) else any_node(body)
    copy(body, address(body, target, 0), address(body, source, 0),
         word(body.module.data + DATA_BYTES))


@statement(1.5, "copies")
def copy_place(body: Body) -> None:
    source = any_place(body)
    copy(body, body.keep(body.make(source.kind)), source, word(layout(shape_of(source))[0]))


@statement(1, "copies")
def slide_table(body: Body) -> None:
    table, half = body.pick(TABLE), TABLE_LENGTH // 2
    copy(body, element(body, table, below(body, half)), element(body, table, below(body, half)),
         word(8 * half), may_overlap=True)


@statement(1.5, "copies", nests=True)
def subtract_pointers(body: Body) -> None:
    node = body.pick(NODE)
    cursor = advanced(body, Value(CURSOR, (node.name, "0")))
    for _ in range(2):
        body.keep(body.binary("sub", body.cast("ptrtoint", cursor, I64),
                              body.cast("ptrtoint", node, I64)))
        body.run(2)


def raw_data(body: Body, node: Value, offset: int = 0) -> Value:
    return body.cast("addrspacecast", address(body, node, body.module.data + offset), RAW)


@statement(1.5, "copies")
def call_string_function(body: Body) -> None:
    node, other, half = any_node(body), any_node(body), DATA_BYTES // 2
    if body.chance(0.5):
        store(body, literal(I8, 0), address(body, node, body.module.data + DATA_BYTES - 1))
        body.keep(body.external(I64, "@strlen", raw_data(body, node, body.random.randrange(half))))
    else:
        size = below(body, half + 1)
        body.external(RAW, "@memcpy", raw_data(body, node, half), raw_data(body, other), size)


def define_comparison(module: Module) -> None:
    """It reads one element before it allocates and one after, so the array must stay put."""
    body = Body(module, Function("@order", PLAIN))
    left, right = body.fresh(RAW), body.fresh(RAW)
    a = load(body, I32, left)
    body.keep(body.emit(MAYBE, f"load {GC}, ptr @latest"))
    body.do(f"store {new_node(body)}, ptr @latest")
    b = load(body, I32, right)
    above, under = (body.cast("zext", body.binary(f"icmp {p}", a, b), I32) for p in ("sgt", "slt"))
    body.terminate(f"ret {body.binary('sub', above, under)}")
    body.define(f"internal i32 @order({left}, {right})")


@statement(1, "copies")
def call_qsort(body: Body) -> None:
    count = body.random.randint(2, DATA_BYTES // 4)
    if not body.affords(2 * count):
        return
    body.spend(2 * count)
    if "@order" not in body.module.entities:
        define_comparison(body.module)
    node = any_node(body)
    order = literal(RAW, "@order")
    body.external(None, "@qsort", raw_data(body, node), word(count), word(4), order)
    body.observe(node)


@statement(3, "copies")
def atomic(body: Body) -> None:
    at, value = links(body), reference(body)
    old = body.emit(MAYBE, f"load atomic {GC}, {at} acquire, align 8")
    form = body.random.choice(["store", "xchg", "cmpxchg"])
    if form == "store":
        body.do(f"store atomic {value}, {at} {body.random.choice(['release', 'seq_cst'])}, align 8")
    elif form == "xchg":
        old = body.emit(MAYBE, f"atomicrmw xchg {at}, {value} seq_cst")
    else:
        expected = old if body.chance(0.7) else reference(body)
        pair = body.emit(Aggregate((MAYBE, I1)),
                         f"cmpxchg {at}, {expected}, {value} seq_cst seq_cst")
        old = body.emit(MAYBE, f"extractvalue {pair}, 0")
        body.keep(body.emit(I1, f"extractvalue {pair}, 1"))
    body.keep(old)


@statement(1.2, "copies", nests=True)
def dynamic_alloca(body: Body) -> None:
    """The array stays out of the pool, which may outlive it."""
    saved = body.external(RAW, "@llvm.stacksave.p0") if body.chance(0.7) else None
    count = body.binary("add", below(body, 9), 1)
    array = body.emit(RAW, f"alloca {GC}, {count}, align {body.random.choice([8, 16, 64])}")
    clear(body, array, body.binary("shl", count, 3))
    cells = [array, body.emit(RAW, f"getelementptr {GC}, {array}, {body.binary('sub', count, 1)}")]
    for cell in cells:
        store(body, reference(body), cell)
    body.run()
    body.keep(new_node(body))
    body.pool += [load(body, MAYBE, cell) for cell in cells]
    if saved:
        body.external(None, "@llvm.stackrestore.p0", saved)
