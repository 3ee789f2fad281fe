"""Runs each operation on each type, through us and through llc, on values at the edges.

What llc cannot compile or gets wrong is left to wide_floats.ll.
"""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from tools import Failure, by_llc, by_us, execute, link

FLOATS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52),
          "x86_fp80": (15, 63), "fp128": (15, 112)}  # the bits of exponent and fraction
POOL = 256  # values of each scalar type, from which the driver takes its operands


@dataclass(frozen=True)
class Type:
    lane: str
    lanes: int = 0

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.lane}>" if self.lanes else self.lane

    @property
    def bits(self) -> int:
        if self.lane in FLOATS:
            return sum(FLOATS[self.lane]) + 1 + (self.lane == "x86_fp80")
        return int(self.lane[1:])

    @property
    def stored(self) -> "Type":
        """Integers are loaded wider, which leaves stray bits above their own."""
        bits = max(8, 1 << (self.bits - 1).bit_length())
        return self if self.lane in FLOATS else self.of(f"i{bits}")

    def of(self, lane: str) -> "Type":
        return Type(lane, self.lanes)

    def constant(self, value: int) -> str:
        text = str(value % (1 << self.bits))
        return f"splat ({self.lane} {text})" if self.lanes else text


def parse(names: str) -> list[Type]:
    parts = (name.partition("*") for name in names.split())
    return [Type(lane, int(lanes or 0)) for lane, _, lanes in parts]


INTEGERS = parse("i1 i7 i8 i16 i24 i32 i48 i64 i65 i128 i200 i256 i8*2 i8*4 i8*8 i8*16 i8*32 i16*2 "
                 "i16*4 i16*8 i16*16 i32*1 i32*2 i32*3 i32*4 i32*8 i32*16 i64*2 i64*4 i64*8 i1*2 "
                 "i1*4 i1*8 i1*16 i1*32 i12*4 i128*2")
REALS = parse("half bfloat float double x86_fp80 fp128 float*2 float*3 float*4 float*8 float*16 "
              "double*2 double*4 double*8 half*4 half*8")

# A case is lines of IR that compute %r from %a, %b and %c; their type; and the type of %r.
Case = tuple[str, Type, Type]


def integer_cases(t: Type, rng: random.Random) -> Iterator[Case]:
    flag, zero, one = t.of("i1"), t.constant(0), t.constant(1)
    numbers = [1, 2, 3, 7, 10, 255, -1, -8, 1 << t.bits - 1, rng.getrandbits(t.bits)]
    for op in "add sub mul and or xor".split():
        for second in "%b", t.constant(rng.choice(numbers)):
            yield f"%r = {op} {t} %a, {second}", t, t
    for op in "udiv sdiv urem srem".split() if t.bits > 1 else []:
        yield (f"%n = add {t} %b, {one}\n%bad = icmp ule {t} %n, {one}\n"
               f"%d = select {flag} %bad, {t} {one}, {t} %b\n%r = {op} {t} %a, %d"), t, t
        for number in rng.sample(numbers, 3):
            if (number + 1) % (1 << t.bits) > 1:
                yield f"%r = {op} {t} %a, {t.constant(number)}", t, t
    amount = f"%n = urem {t} %b, {t.constant(t.bits)}\n"
    for op in "shl lshr ashr".split() if t.bits > 1 else []:
        yield f"{amount}%r = {op} {t} %a, %n", t, t
        yield f"%r = {op} {t} %a, {t.constant(rng.randrange(t.bits))}", t, t
        if t.lanes:
            yield (f"{amount}%e = extractelement {t} %n, i32 0\n"
                   f"%i = insertelement {t} poison, {t.lane} %e, i32 0\n"
                   f"%s = shufflevector {t} %i, {t} poison, {t.of('i32')} zeroinitializer\n"
                   f"%r = {op} {t} %a, %s"), t, t
    for predicate in "eq ne ult ule ugt uge slt sle sgt sge".split():
        second = rng.choice(["%b", "%b", zero, t.constant(rng.choice(numbers))])
        yield f"%r = icmp {predicate} {t} %a, {second}", t, flag
        yield f"%f = icmp {predicate} {t} %a, {second}\n%r = select {flag} %f, {t} %c, {t} %a", t, t
    for first in "lshr and or xor add shl".split() if t.bits > 8 else []:  # known bits
        wide = t.of(f"i{2 * t.bits}")
        yield (f"%n = lshr {t} %a, {t.constant(rng.randrange(3))}\n%m = {first} {t} %n, "
               f"{t.constant(rng.randrange(8))}\n"
               f"%x = {rng.choice(['and', 'or', 'add'])} {t} %m, %n\n"
               f"%r = {rng.choice(['sext', 'zext'])} {t} %x to {wide}"), t, wide
    for name in "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat".split():
        yield f"%r = call {t} @llvm.{name}({t} %a, {t} %b)", t, t
    for name in ["sshl.sat", "ushl.sat"] if t.bits > 1 else []:
        yield f"{amount}%r = call {t} @llvm.{name}({t} %a, {t} %n)", t, t
    for name in "scmp", "ucmp":
        yield f"%r = call {t.of('i8')} @llvm.{name}({t} %a, {t} %b)", t, t.of("i8")
    for name in ["ctpop", "bitreverse"] + ["bswap"] * (t.bits % 16 == 0):
        yield f"%r = call {t} @llvm.{name}({t} %a)", t, t
    for name in "ctlz", "cttz", "abs":
        yield f"%r = call {t} @llvm.{name}({t} %a, i1 false)", t, t
    for name in ["fshl", "fshr"] if t.bits != 200 else []:
        for second, third in ("%b", "%c"), ("%a", "%c"), ("%b", t.constant(5)):
            yield f"%r = call {t} @llvm.{name}({t} %a, {t} {second}, {t} {third})", t, t
    for name in "sadd uadd ssub usub smul umul".split():
        pair = f"{{{t}, {flag}}}"
        yield (f"%p = call {pair} @llvm.{name}.with.overflow({t} %a, {t} %b)\n"
               f"%v = extractvalue {pair} %p, 0\n%f = extractvalue {pair} %p, 1\n"
               f"%r = select {flag} %f, {t} %c, {t} %v"), t, t
    for to in map(t.of, "i1 i8 i16 i32 i50 i64 i128".split()):
        for op in ["trunc"] if to.bits < t.bits else ["zext", "sext"] * (to.bits > t.bits):
            yield f"%r = {op} {t} %a to {to}", t, to
    for lane in ["float", "double"] if t.lanes else FLOATS if t.bits <= 128 else ["double"]:
        for op in ["sitofp", "uitofp"] if lane != "bfloat" or t.bits <= 24 else []:
            yield f"%r = {op} {t} %a to {t.of(lane)}", t, t.of(lane)
    for name in "add mul and or xor smin smax umin umax".split() if t.lanes else []:
        yield f"%r = call {t.lane} @llvm.vector.reduce.{name}({t} %a)", t, Type(t.lane)


def real_cases(t: Type, rng: random.Random) -> Iterator[Case]:
    flag = t.of("i1")
    for op in "fadd fsub fmul fdiv frem".split():
        yield f"%r = {op} {t} %a, %b", t, t
    yield f"%r = fneg {t} %a", t, t
    if not t.lanes and t.bits <= 64:
        yield f"%f = trunc i32 %turn to i1\n%r = select i1 %f, {t} 0.5, {t} -0.0", t, t
    for predicate in "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split():
        yield f"%r = fcmp {predicate} {t} %a, %b", t, flag
        yield f"%f = fcmp {predicate} {t} %a, %b\n%r = select {flag} %f, {t} %a, {t} %b", t, t
    for name in "fabs sqrt floor ceil trunc rint nearbyint round roundeven".split():
        yield f"%r = call {t} @llvm.{name}({t} %a)", t, t
    for name in "copysign minimumnum maximumnum minimum maximum".split()[:5 if t.bits <= 64 else 3]:
        yield f"%r = call {t} @llvm.{name}({t} %a, {t} %b)", t, t
    for name in "minnum", "maxnum":  # either zero may win, and adding 0 makes them alike
        yield f"%m = call {t} @llvm.{name}({t} %a, {t} %b)\n%r = fadd {t} %m, zeroinitializer", t, t
    if t.bits > 16:
        yield f"%r = call {t} @llvm.fma({t} %a, {t} %b, {t} %c)", t, t
        for first, third in ("%n", "%c"), ("%a", "%n"), ("%n", "%m"), ("%c", "%c"):
            yield (f"%n = fneg {t} %a\n%m = fneg {t} %c\n"
                   f"%r = call {t} @llvm.fma({t} {first}, {t} %b, {t} {third})"), t, t
        yield f"%r = call {t} @llvm.powi({t} %a, i32 1)", t, t
        yield f"%r = call {t} @llvm.ldexp({t} %a, {t.of('i32')} {t.of('i32').constant(5)})", t, t
        for name in "sincos", "modf":
            yield (f"%p = call {{{t}, {t}}} @llvm.{name}({t} %a)\n"
                   f"%r = extractvalue {{{t}, {t}}} %p, {rng.randrange(2)}"), t, t
    for _ in range(3):
        yield f"%r = call {flag} @llvm.is.fpclass({t} %a, i32 {rng.randrange(1024)})", t, flag
    for to in map(t.of, FLOATS if not t.lanes else ["half", "float", "double"]):
        if to.bits != t.bits and (to.lane != "bfloat" or t.bits <= 64):
            yield f"%r = {'fpext' if to.bits > t.bits else 'fptrunc'} {t} %a to {to}", t, to
    for to in map(t.of, "i8 i16 i32 i40 i64 i128".split()[:5 if t.lanes else 6]):
        for op in "fptosi", "fptoui":
            yield f"%r = call {to} @llvm.{op}.sat({t} %a)", t, to
    for name in ["fminimum", "fmaximum"] if t.lanes else []:
        yield f"%r = call {t.lane} @llvm.vector.reduce.{name}({t} %a)", t, Type(t.lane)


def lane_cases(t: Type, rng: random.Random) -> Iterator[Case]:
    for lanes in t.lanes, t.lanes, t.lanes, max(t.lanes // 2, 1), 2 * t.lanes:
        start, step = rng.randrange(2 * t.lanes), rng.choice([0, 1, -1, 2, 3])
        for mask in ([rng.randrange(2 * t.lanes) for _ in range(lanes)],
                     [(start + step * i) % (2 * t.lanes) for i in range(lanes)],
                     [rng.randrange(t.lanes) for _ in range(lanes)], [0] * lanes,
                     [i // 2 % t.lanes + i % 2 * t.lanes for i in range(lanes)]):
            indices = ", ".join(f"i32 {index}" for index in mask)
            yield (f"%r = shufflevector {t} %a, {t} %b, <{lanes} x i32> <{indices}>",
                   t, Type(t.lane, lanes))
    variable = f"%i = urem i32 %turn, {t.lanes}\n"
    for index in "%i", rng.randrange(t.lanes), rng.randrange(t.lanes):
        yield f"{variable}%r = extractelement {t} %a, i32 {index}", t, Type(t.lane)
        yield (f"{variable}%e = extractelement {t} %b, i32 0\n"
               f"%r = insertelement {t} %a, {t.lane} %e, i32 {index}"), t, t
    total = t.bits * t.lanes
    for to in [Type(f"i{total}")] + [Type(f"i{n}", total // n) for n in (8, 32) if total % n == 0]:
        yield f"%r = bitcast {t} %a to {to}", t, to
    if t == t.stored:
        flag = t.of("i1")
        test = f"%m = {'fcmp olt' if t.lane in FLOATS else 'icmp slt'} {t} %a, %b\n"
        yield f"{test}%r = call {t} @llvm.masked.load(ptr %pc, {flag} %m, {t} %a)", t, t
        for op in "sext", "zext":
            yield f"{test}%r = {op} {flag} %m to {t.of(f'i{t.bits}')}", t, t.of(f"i{t.bits}")
        yield (f"{test}%s = alloca {t}\nstore {t} %c, ptr %s\n"
               f"call void @llvm.masked.store({t} %a, ptr %s, {flag} %m)\n"
               f"%r = load {t}, ptr %s"), t, t
        yield (f"{test}%i = zext {flag} %m to {t.of('i64')}\n"
               f"%p = getelementptr {t.lane}, ptr %pc, {t.of('i64')} %i\n"
               f"%r = call {t} @llvm.masked.gather({t.of('ptr')} %p, {flag} %m, {t} %a)"), t, t


def atomic_cases(t: Type) -> Iterator[Case]:
    operations = ("xchg fadd fsub fmax fmin" if t.lane in FLOATS else
                  "xchg add sub and nand or xor "
                  "max min umax umin uinc_wrap udec_wrap usub_cond usub_sat")
    start = f"%s = alloca {t}, align 16\nstore atomic {t} %a, ptr %s seq_cst, align 16\n"
    end = f"%v = load atomic {t}, ptr %s acquire, align 16\n"
    for op in operations.split():
        yield (f"{start}%o = atomicrmw {op} ptr %s, {t} %b seq_cst\n{end}"
               f"%r = {'fadd' if t.lane in FLOATS else 'sub'} {t} %v, %o"), t, t
    if t.lane not in FLOATS:
        yield (f"{start}%p = cmpxchg ptr %s, {t} %b, {t} %c seq_cst seq_cst\n{end}"
               f"%o = extractvalue {{{t}, i1}} %p, 0\n%f = extractvalue {{{t}, i1}} %p, 1\n"
               f"%x = xor {t} %o, %v\n%r = select i1 %f, {t} %v, {t} %x"), t, t


def comparison_cases() -> Iterator[Case]:
    """The second operand is the first with two bytes replaced."""
    for size in range(1, 34):
        start = (f"%s = alloca [48 x i8]\n%v = load <48 x i8>, ptr %pa, align 1\n"
                 f"store <48 x i8> %v, ptr %s, align 1\n%i = urem i32 %turn, {size + 2}\n"
                 f"%p = getelementptr i8, ptr %s, i32 %i\nstore i16 %b, ptr %p, align 1\n")
        for name, tests in ("memcmp", ["eq 0", "slt 0", "sgt 0", "sgt -1"]), ("bcmp", ["ne 0"]):
            for test, bound in map(str.split, tests):
                yield (f"{start}%o = call i32 @{name}(ptr %pa, ptr %s, i64 {size})\n"
                       f"%r = icmp {test} i32 %o, {bound}"), Type("i16"), Type("i1")


def all_cases(rng: random.Random) -> Iterator[Case]:
    for t in INTEGERS + REALS:
        yield from (real_cases if t.lane in FLOATS else integer_cases)(t, rng)
        yield from lane_cases(t, rng) if t.lanes else []
    for t in parse("i8 i16 i32 i64 i128 float double"):
        yield from atomic_cases(t)
    yield from comparison_cases()


def edge_value(t: Type, rng: random.Random) -> int:
    """No NaN is signalling, since LLVM leaves open what becomes of those."""
    if t.lane not in FLOATS:
        power = 1 << rng.choice([t.bits - 1, rng.randrange(t.bits)])
        value = rng.choice([0, 1, power, power - 1, rng.getrandbits(t.bits), rng.randrange(40)])
        return rng.choice([value, -value]) % (1 << t.bits)
    exponents, fractions = FLOATS[t.lane]
    top = (1 << exponents) - 1
    near = top // 2 + rng.choice([-1, 0, 1, 2, 7, 15, 23, 31, 32, 52, 63, 64, 127, 150])
    exponent = rng.choice([0, top, rng.randrange(top)] + [min(near, top - 1)] * 6)
    half = 1 << fractions - 1
    fraction = rng.choice([0, half] + [rng.getrandbits(fractions), 2 * half - 1] * (exponent < top))
    if t.lane == "x86_fp80":
        fraction, fractions = fraction | (exponent > 0) << 63, 64
    return (rng.randrange(2) << exponents | exponent) << fractions | fraction


def function(number: int, case: Case) -> str:
    body, t, result = case
    parameters = "ptr %pa, ptr %pb, ptr %pc, ptr %out, i32 %turn"
    lines = [f"define internal void @f{number}({parameters}) #0 {{"]
    for name in "abc":
        loaded = name if t == t.stored else f"{name}.wide"
        lines.append(f"%{loaded} = load {t.stored}, ptr %p{name}, align 1")
        lines += [f"%{name} = trunc {t.stored} %{name}.wide to {t}"] * (t != t.stored)
    lines.append(body)
    if result.lane in FLOATS:  # which NaN comes out is open too
        lines += [f"%nan = fcmp uno {result} %r, %r",
                  f"%kept = select {result.of('i1')} %nan, {result} zeroinitializer, {result} %r",
                  f"%flag = zext {result.of('i1')} %nan to {result.of('i8')}",
                  "%after = getelementptr i8, ptr %out, i64 256",
                  f"store {result.of('i8')} %flag, ptr %after, align 1"]
    else:
        cast = "bitcast" if result == result.stored else "zext"
        lines.append(f"%kept = {cast} {result} %r to {result.stored}")
    return "\n".join([*lines, f"store {result.stored} %kept, ptr %out, align 1", "ret void", "}"])


def module_text(cases: list[Case], cpu: str, rng: random.Random) -> str:
    lines = [f'attributes #0 = {{ nounwind "target-cpu"="{cpu}" "target-features"="+cx16" }}']
    lines += [f"declare i32 @{name}(ptr, ptr, i64)" for name in ("memcmp", "bcmp")]
    sizes = {}
    for lane in sorted({t.stored.lane for _, t, _ in cases}):
        size = sizes[lane] = 1 << (Type(lane).bits // 8 - 1).bit_length()
        data = b"".join(edge_value(Type(lane), rng).to_bytes(size, "little") for _ in range(POOL))
        text = "".join(f"\\{byte:02x}" for byte in data)
        lines.append(f'@pool.{lane} = private constant [{len(data)} x i8] c"{text}"')
    row = "{ptr, ptr, i64}"
    rows = [f"{row} {{ptr @f{number}, ptr @pool.{t.stored.lane}, i64 {sizes[t.stored.lane]}}}"
            for number, (_, t, _) in enumerate(cases)] + [f"{row} zeroinitializer"]
    lines.append(f"@cases = constant [{len(rows)} x {row}] [{', '.join(rows)}]")
    return "\n".join(lines + [function(number, case) for number, case in enumerate(cases)])


def operations(seed: int, work: Path, cpu: str) -> bool:
    """Consecutive seeds take different parts of all the cases, and 16 of them take all."""
    rng = random.Random(seed // 16)
    cases = list(all_cases(rng))
    rng.shuffle(cases)
    cases = cases[seed % 16::16]
    module = work / "operations.ll"
    module.write_text(module_text(cases, cpu, rng))
    driver = work / "driver.o"
    execute(["clang", "-O1", "-c", Path(__file__).parent / "Inputs/operations.c", "-o", driver])
    ours, theirs = (execute([link(side, driver)]).split()
                    for side in (by_us(module, "--check"), by_llc(module, "-O1")))
    wrong = [f"@f{i}: {cases[i][0]}" for i in range(len(cases)) if ours[i] != theirs[i]]
    if wrong:
        raise Failure(f"on {cpu}, these differ from llc's:\n" + "\n".join(wrong))
    return True
