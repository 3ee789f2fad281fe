"""Direct, indirect, recursive and variadic calls, and the functions that they reach."""

from typing import Optional, Sequence

from arithmetic import below, condition, without_nan
from body import Body, Edge, statement
from control import give_back
from kinds import (DATA_BYTES, DOUBLE, I8, I16, I32, I64, LINKS, MAYBE, NODE, Aggregate, Kind,
                   Place, Value, literal)
from module import Function, Module, Signature
from objects import address, is_null, load, new_node, store, word
from places import initialize

MAX_DEPTH = 3
RAW = Place(I8)
PLAIN = Signature("ccc", None, (), False)


def choose_signature(module: Module) -> Signature:
    rng = module.random
    if module.functions and rng.random() < 0.35:
        return rng.choice(module.functions[-8:]).signature
    kinds = [kind for kind in module.kinds if module.may_escape(kind)]
    results = [kind for kind in kinds if not isinstance(kind, Place)]
    result = rng.choice([None, NODE, *rng.choices(results, k=4)])
    parameters: list[tuple[Kind, str]] = []
    if "aggregates" in module.features and rng.random() < 0.2:
        shape = rng.choice(module.shapes[1:])
        result = None
        parameters.append((Place(shape), f"sret({shape}) align 8 "))
    recursive = not parameters and rng.random() < 0.25
    count = rng.choice([0, 1, 2, 2, 3, 3, 4] + [5, 9, 22] * (not module.typical))
    for kind in rng.choices(kinds + [DOUBLE] * (count // 2), k=count):
        attribute = ""
        if kind in (I8, I16):
            attribute = rng.choice(["", "zeroext ", "signext "])
        elif isinstance(kind, Place) and "aggregates" in module.features and rng.random() < 0.6:
            attribute = f"byval({kind.shape}) align 8 "
        parameters.append((kind, attribute))
    return Signature(rng.choice(["ccc", "ccc", "fastcc"]), result, tuple(parameters), recursive)


def emit_call(body: Body, result: Optional[Kind], text: str, throws: bool) -> Optional[Value]:
    """Emits `call text`, or an invoke where there is a landing pad to go to."""
    value = body.fresh(result) if result else None
    assignment = f"{value.name} = " if value else ""
    if body.landing_pad and (throws or body.chance(0.3)):
        unwind = body.edge(body.landing_pad)
        normal = Edge(body.block(), [])
        body.terminate(f"{assignment}invoke {text} to {normal} unwind {unwind}", normal, unwind)
        body.enter(normal.target)
    else:
        body.function.throws |= throws
        body.do(f"{assignment}call {text}")
    return value


def call(body: Body, callees: Sequence[Function], depth: Optional[Value] = None) -> None:
    """Calls one of up to two functions with the same signature."""
    signature = callees[0].signature
    target = literal(RAW, callees[0].name)
    if len(callees) > 1:
        target = body.select(condition(body), target, literal(RAW, callees[1].name))
    arguments = []
    if signature.recursive:
        arguments.append(str(depth or literal(I32, body.random.randint(1, MAX_DEPTH))))
    results = []
    for kind, attribute in signature.parameters:
        if attribute.startswith("sret") and isinstance(kind, Place):
            value = body.alloca(kind, kind.shape)
            results.append(value)
        else:
            value = body.make(kind) if body.chance(0.15) else body.pick(kind)
        arguments.append(f"{kind} {attribute}{value.name}")
    for callee in callees:
        callee.called |= callee is not body.function
    text = signature.text(target.name, arguments)
    result = emit_call(body, signature.result, text, any(callee.throws for callee in callees))
    body.pool += results + ([result] if result else [])


@statement(12, typical=130)
def call_function(body: Body) -> None:
    known = body.module.functions
    callees = [callee for callee in known[-12:] + known[:4] if body.affords(callee.cost + 1)]
    if not callees:
        return
    first = body.random.choice(callees)
    alike = [other for other in callees if other.signature == first.signature and other != first]
    chosen = [first, body.random.choice(alike)] if alike and body.chance(0.6) else [first]
    body.spend(1 + max(callee.cost for callee in chosen))
    call(body, chosen)


def recurse(body: Body, depth: Value) -> None:
    deeper, after = body.block(), body.block(body.random.randint(1, 3))
    body.branch(body.binary("icmp sgt", depth, 0), Edge(deeper, []), body.edge(after))
    body.enter(deeper)
    call(body, [body.function], body.binary("sub", depth, 1))
    body.leave(after)
    body.enter(after)


def define_function(module: Module, statements: int) -> None:
    signature = choose_signature(module)
    function = Function(f"@f{len(module.functions)}", signature)
    body = Body(module, function, statements)
    depth = body.fresh(I32)
    parameters = [str(depth)] * signature.recursive
    for kind, attribute in signature.parameters:
        parameters.append(f"{kind} {attribute}{body.keep(body.fresh(kind)).name}")
    if parameters and "sret" in parameters[0]:
        result = body.pool.pop(0)
        initialize(body, result)
        body.keep(result)
    holder = body.pick(NODE) if module.held else None
    links = [address(body, holder, 8 * link) for link in range(LINKS) if holder]
    held = [load(body, MAYBE, links[number % LINKS]) for number in range(module.held)]
    if signature.recursive:
        body.frequency = MAX_DEPTH + 1
        body.run(statements // 2)
        recurse(body, depth)
    body.run(statements)
    for number, value in enumerate(held):
        store(body, value, links[(number + 1) % LINKS])
    give_back(body)
    linkage = module.random.choice(["", "internal "])
    inlining = module.random.choice(["", " noinline"])
    body.define(linkage + signature.text(function.name, parameters) + inlining)
    module.functions.append(function)


def print_values(body: Body, *values: Value) -> None:
    conversions: dict[Kind, str] = {I32: "d", I64: "lx", DOUBLE: "a"}
    used = [conversions[value.kind] for value in values]
    name, text = "@format." + "".join(used), " ".join(f"%{letters}" for letters in used)
    string = f'[{len(text) + 2} x i8] c"{text}\\0A\\00"'
    body.module.entities[name] = f"{name} = private constant {string}"
    body.module.declare(I32, "@printf", "ptr, ...")
    body.emit(I32, f"call i32 (ptr, ...) @printf(ptr {name}, {', '.join(map(str, values))})")


@statement(0.6)
def call_printf(body: Body) -> None:
    kinds = body.random.choices([I32, I64, DOUBLE, DOUBLE], k=body.random.choice([1, 3, 8, 18]))
    values = [body.pick(kind) for kind in kinds]
    print_values(body, *(without_nan(body, v) if v.kind == DOUBLE else v for v in values))


def define_variadic(module: Module, name: str, kinds: Sequence[Kind]) -> None:
    body = Body(module, Function(name, PLAIN))
    node = body.keep(body.fresh(NODE))
    arguments = body.alloca(RAW, Aggregate((I32, I32, RAW, RAW)))
    body.external(None, "@llvm.va_start.p0", arguments)
    body.keep(new_node(body))
    values = [body.emit(kind, f"va_arg {arguments}, {kind}") for kind in kinds]
    if NODE in kinds:
        body.keep(new_node(body))
    body.observe(*values)
    body.external(None, "@llvm.va_end.p0", arguments)
    give_back(body)
    body.define(f"internal void {name}({node}, ...)")


@statement(0.6)
def call_variadic(body: Body) -> None:
    if body.module.aarch64:  # LLVM has no va_arg instruction there
        return
    # LLVM's own statepoints leave %al unset, so programs that it must run pass no floats here. A
    # reference is pinned, like bytes that are given to C.
    choices: list[Kind] = [I32, I64, DOUBLE if body.module.features else I64]
    if "copies" in body.module.features:
        choices.insert(0, NODE)
    kinds = (choices * 9)[:body.random.choice([1, 3, 9, 27])]
    name = f"@variadic{len(kinds)}"
    if name not in body.module.entities:
        define_variadic(body.module, name, kinds)
    body.spend(1)
    arguments = ", ".join(str(body.pick(kind)) for kind in [NODE, *kinds])
    emit_call(body, None, f"void ({NODE}, ...) {name}({arguments})", False)


def define_walk(module: Module) -> None:
    """@walk digests all that is within a few links of a node."""
    body = Body(module, Function("@walk", PLAIN))
    node, depth = body.fresh(MAYBE), body.fresh(I64)

    def visit() -> Value:
        digests = [load(body, I64, address(body, node, offset))
                   for offset in range(module.data, module.data + DATA_BYTES, 8)]
        deeper = body.binary("sub", depth, 1)
        for index, kind in enumerate(module.slots):
            child = load(body, kind, address(body, node, 8 * index))
            digests.append(walk(body, child, deeper) if kind == MAYBE else body.digest(child))
        return body.combine(digests)

    stop = body.binary("or", is_null(body, node), body.binary("icmp eq", depth, 0))
    body.terminate(f"ret {body.choose(stop, I64, lambda: depth, visit)}")
    body.define(f"internal i64 @walk({node}, {depth})")


def walk(body: Body, node: Value, depth: Value) -> Value:
    return body.emit(I64, f"call i64 @walk({node}, {depth})")


@statement(3, typical=10)
def call_walk(body: Body) -> None:
    body.observe(walk(body, body.pick(NODE), below(body, 4) if body.chance(0.3) else word(3)))
