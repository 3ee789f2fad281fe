"""Integer and floating-point operations, on scalars and vectors alike, none of them undefined."""

import struct

from body import Body, digester, maker, statement
from kinds import (DOUBLE, FLOAT, I1, I32, I64, Aggregate, Float, Int, Kind, Value, Vector,
                   element_of, literal, mangled, shaped_like, width)

INTEGER_PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge".split()
FLOAT_PREDICATES = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno".split()
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 3.25, -7.75, 1024.0, 2.0**31, 2.0**63, -(2.0**-20)]
DIVISORS = [1, 2, 3, 7, 10, 64, 127, -2, -5, -128]
FALSE = literal(I1, 0)


def is_float(kind: Kind) -> bool:
    return isinstance(element_of(kind), Float)


def constant(body: Body, kind: Kind) -> Value:
    rng = body.random
    if isinstance(kind, Vector):
        if body.chance(0.4):
            return literal(kind, constant(body, kind.element).name)
        lanes = ", ".join(str(constant(body, kind.element)) for _ in range(kind.count))
        return Value(kind, (f"<{lanes}>",))
    if is_float(kind):
        return literal(kind, "0x" + struct.pack(">d", rng.choice(FLOATS)).hex())
    power = 1 << rng.randrange(width(kind))
    sign = 1 << width(kind) - 1
    return literal(kind, rng.choice([rng.randint(-3, 10), rng.randint(-200, 200), power, power - 1,
                                     -power, sign, sign - 1, rng.getrandbits(width(kind))]))


def operand(body: Body, kind: Kind) -> Value:
    return constant(body, kind) if body.chance(0.25) else body.pick(kind)


def intrinsic(body: Body, name: str, *arguments: Value) -> Value:
    kind = arguments[0].kind
    return body.external(kind, f"@llvm.{name}.{mangled(kind)}", *arguments)


def without_nan(body: Body, value: Value) -> Value:
    """A NaN's sign and payload are unspecified, so they must never be seen."""
    return body.select(body.binary("fcmp uno", value, value), literal(value.kind, "1.5"), value)


def float_to_integer(body: Body, value: Value, kind: Kind) -> Value:
    operation = body.random.choice(["fptosi", "fptoui"])
    if body.chance(0.3):
        name = f"@llvm.{operation}.sat.{mangled(kind)}.{mangled(value.kind)}"
        return body.external(kind, name, value)
    if operation == "fptoui":
        value = intrinsic(body, "fabs", value)
    bound = 2.0 ** min(width(kind) - (operation == "fptosi"), 100)
    limit = literal(value.kind, "0x" + struct.pack(">d", bound).hex())
    fits = body.binary("fcmp olt", intrinsic(body, "fabs", value), limit)
    return body.cast(operation, body.select(fits, value, literal(value.kind, "0.0")), kind)


def convert(body: Body, value: Value, kind: Kind) -> Value:
    if value.kind == kind:
        return value
    narrows = width(kind) < width(value.kind)
    if is_float(value.kind):
        if is_float(kind):
            return body.cast("fptrunc" if narrows else "fpext", value, kind)
        return float_to_integer(body, value, kind)
    if is_float(kind):
        same_width = width(kind) == width(value.kind)
        operation = body.random.choice(["sitofp", "uitofp"] + ["bitcast"] * same_width)
        return body.cast(operation, value, kind)
    return body.cast("trunc" if narrows else body.random.choice(["zext", "sext"]), value, kind)


def compare(body: Body, kind: Kind) -> Value:
    operation = (f"fcmp {body.random.choice(FLOAT_PREDICATES)}" if is_float(kind)
                 else f"icmp {body.random.choice(INTEGER_PREDICATES)}")
    return body.binary(operation, body.pick(kind), operand(body, kind))


def number_kind(body: Body) -> Kind:
    return body.random.choice([*body.module.integers, FLOAT, DOUBLE, DOUBLE])


def below(body: Body, limit: int) -> Value:
    """An i64 that varies evenly from 0 up to the limit at run time."""
    bits = body.binary("lshr", body.checksum(), body.random.randrange(40))
    if limit & limit - 1:
        return body.binary("urem", bits, limit)
    return body.binary("and", bits, limit - 1)


def one_in(body: Body, count: int) -> Value:
    return body.binary("icmp eq", below(body, count), 0)


def condition(body: Body) -> Value:
    if body.chance(0.4):
        return one_in(body, 2)
    first = body.pick(I1) if body.chance(0.2) else compare(body, number_kind(body))
    if body.chance(0.2):
        return body.binary(body.random.choice(["and", "or", "xor"]), first, one_in(body, 2))
    return first


@maker(Int, Float)
def make_number(body: Body, kind: Kind) -> Value:
    source = body.find(lambda other: isinstance(other, (Int, Float)) and other != I1)
    return convert(body, source if source and body.chance(0.7) else body.checksum(), kind)


@digester(Int, Float)
def digest_number(body: Body, value: Value) -> Value:
    if is_float(value.kind):
        value = body.cast("bitcast", without_nan(body, value), Int(width(value.kind)))
    if width(value.kind) <= 64:
        return convert(body, value, I64)
    halves = value, body.binary("lshr", value, 64)
    return body.combine(convert(body, half, I64) for half in halves)


def divide(body: Body, a: Value, b: Value) -> Value:
    operation = body.random.choice(["udiv", "urem", "sdiv", "srem"])
    if width(a.kind) >= 8 and body.chance(0.5):
        return body.binary(operation, a, body.random.choice(DIVISORS))
    unsafe = body.binary("icmp ule", body.binary("add", b, 1), 1)
    return body.binary(operation, a, body.select(unsafe, literal(a.kind, 3), b))


def shift(body: Body, a: Value, b: Value) -> Value:
    operation, bits = body.random.choice(["shl", "lshr", "ashr"]), width(a.kind)
    if body.chance(0.5):
        return body.binary(operation, a, body.random.randrange(bits))
    amount = body.binary("urem", b, bits) if bits & bits - 1 else body.binary("and", b, bits - 1)
    return body.binary(operation, a, amount)


def with_overflow(body: Body, a: Value, b: Value) -> Value:
    name = body.random.choice(["sadd", "uadd", "ssub", "usub", "smul", "umul"])
    flag = shaped_like(a.kind, I1)
    pair = body.external(Aggregate((a.kind, flag)),
                         f"@llvm.{name}.with.overflow.{mangled(a.kind)}", a, b)
    result = body.emit(a.kind, f"extractvalue {pair}, 0")
    overflowed = body.emit(flag, f"extractvalue {pair}, 1")
    if flag == I1 and body.chance(0.5):
        return body.choose(overflowed, a.kind, lambda: body.binary("add", a, 5), lambda: result)
    # LLVM 22 can crash at -O0 on a select of the flag itself, and it must build the reference.
    frozen = body.emit(flag, f"freeze {overflowed}")
    return body.select(frozen, body.binary("xor", result, 5), result)


def integer_intrinsic(body: Body, a: Value, b: Value) -> Value:
    forms = {name: [a, b] for name in
             "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat".split()}
    forms |= {name: [a, FALSE] for name in ("abs", "ctlz", "cttz")}
    forms |= {name: [a, body.random.choice([a, b]), operand(body, a.kind)]
              for name in ("fshl", "fshr")}
    forms |= {name: [a] for name in ["ctpop", "bitreverse"] + ["bswap"] * (width(a.kind) % 16 == 0)}
    name = body.random.choice(list(forms))
    return intrinsic(body, name, *forms[name])


def float_operation(body: Body, a: Value, b: Value) -> Value:
    name = body.random.choice(["fadd", "fsub", "fmul", "fdiv"] * 4 + (
        "frem fneg fabs sqrt floor ceil trunc copysign minimum maximum".split()))
    if name == "fneg":
        return body.emit(a.kind, f"fneg {a}")
    if name in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        return body.binary(name, a, b)
    if name in ("copysign", "minimum", "maximum"):
        return intrinsic(body, name, a, without_nan(body, b))
    return intrinsic(body, name, a)


def operate(body: Body, kind: Kind) -> Value:
    a, b = body.pick(kind), operand(body, kind)
    if body.chance(0.1):
        a, b = b, a
    if is_float(kind):
        return float_operation(body, a, b)
    if width(kind) == 1 or body.chance(0.45):
        return body.binary(body.random.choice(["add", "sub", "mul", "and", "or", "xor"]), a, b)
    forms = [divide, shift, shift, with_overflow, integer_intrinsic, integer_intrinsic]
    return body.random.choice(forms)(body, a, b)


@statement(14)
def calculate(body: Body) -> None:
    kind = number_kind(body)
    for _ in range(body.random.randint(1, 3)):
        body.keep(operate(body, kind))


@statement(4)
def cast(body: Body) -> None:
    value = convert(body, body.pick(number_kind(body)), number_kind(body))
    body.keep(body.emit(value.kind, f"freeze {value}") if body.chance(0.1) else value)


@statement(2)
def comparison(body: Body) -> None:
    body.keep(convert(body, compare(body, number_kind(body)), body.random.choice([I1, I1, I32])))


@statement(6)
def selection(body: Body) -> None:
    kind = body.random.choice(body.module.kinds)
    other = body.make(kind) if body.chance(0.3) else body.pick(kind)
    body.keep(body.select(condition(body), body.pick(kind), other))
