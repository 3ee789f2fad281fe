"""Prints a program that computes with very long values, and exits with the number of the first
result that is not Python's."""

import random
import sys

REFERENCE = "ptr addrspace(1)"
rng = random.Random(int(sys.argv[1]))
tests: list[str] = []


def check(bits: int, a: int, b: int, expected: int, *steps: str) -> None:
    """The steps compute %r from %a and %b, all of which have the type T."""
    number, t = len(tests), f"i{bits}"
    for name, value in ("a", a), ("b", b):
        print(f"@{name}{number} = global {t} u0x{value:x}")
    tests.append("\n".join([
        f"%a = load volatile T, ptr @a{number}", f"%b = load volatile T, ptr @b{number}", *steps,
        f"%holds = icmp eq T %r, u0x{expected % (1 << bits):x}"]).replace("T", t))


def check_arithmetic(bits: int) -> None:
    ones = (1 << bits) - 1
    a, b, short = rng.getrandbits(bits), rng.getrandbits(bits), rng.getrandbits(bits // 2) | 1
    check(bits, a, b, a * b, "%r = mul T %a, %b")
    check(bits, ones, ones, 1, "%r = mul T %a, %b")
    sparse = 1 << bits - 1 | ones >> bits - 64 << bits // 128 * 64 | 3
    check(bits, ones, b, ones * sparse, f"%r = mul T %a, u0x{sparse:x}")
    check(bits, a, b, sparse * b, f"%r = mul T u0x{sparse:x}, %b")
    for first in a, short >> 1:
        check(bits, first, short, 0 if first * short > ones else first * short,
              "%p = call {T, i1} @llvm.umul.with.overflow.T(T %a, T %b)",
              "%v = extractvalue {T, i1} %p, 0", "%o = extractvalue {T, i1} %p, 1",
              "%r = select i1 %o, T 0, T %v")
    check(bits, a, short, a % short, "%r = urem T %a, %b")
    amount = rng.randrange(bits)
    check(bits, a, amount, a >> amount, "%r = lshr T %a, %b")
    power = 1 << min(bits - 2, 1000)
    check(bits, power + 1, b, power, "%f = uitofp T %a to double", "%r = fptoui double %f to T")


def check_lanes(lanes: int, width: int, operation: str) -> None:
    a, b = ([rng.randrange(1 << width) | (operation == "udiv") for _ in range(lanes)] for _ in "ab")
    results = [x + y if operation == "add" else x // y for x, y in zip(a, b)]

    def joined(values: list[int]) -> int:
        return sum(value % (1 << width) << width * i for i, value in enumerate(values))

    t = f"<{lanes} x i{width}>"
    check(lanes * width, joined(a), joined(b), joined(results), f"%u = bitcast T %a to {t}",
          f"%v = bitcast T %b to {t}", f"%w = {operation} {t} %u, %v", f"%r = bitcast {t} %w to T")


def check_references(kind: str, t: str, count: int) -> None:
    """Objects move between the insertions, of which some overwrite earlier ones."""
    lines, whole, contents = ["%h0 = or i1 true, true"], "zeroinitializer", {}
    index = "i32 " * (kind == "element")
    for i, place in enumerate(rng.choices(range(count), k=2 * count)):
        lines += [f"%o{i} = call {REFERENCE} @sp_alloc(i64 0, i64 8)",
                  f"store i64 {i}, {REFERENCE} %o{i}",
                  f"%w{i} = insert{kind} {t} {whole}, {REFERENCE} %o{i}, {index}{place}"]
        whole, contents[place] = f"%w{i}", i
    lines.append("call void @sp_collect()")
    for i, (place, number) in enumerate(contents.items()):
        lines += [f"%e{i} = extract{kind} {t} {whole}, {index}{place}",
                  f"%n{i} = load i64, {REFERENCE} %e{i}", f"%c{i} = icmp eq i64 %n{i}, {number}",
                  f"%h{i + 1} = and i1 %h{i}, %c{i}"]
    tests.append("\n".join([*lines, f"%holds = freeze i1 %h{len(contents)}"]))


for size in 130, 192, 520, 1024, 1025, 4096, 65536:
    check_arithmetic(size)
for shape in (1001, 8, "add"), (333, 1, "add"), (77, 13, "add"), (3, 100, "add"), (256, 32, "udiv"):
    check_lanes(*shape)
check_references("element", f"<41 x {REFERENCE}>", 41)
check_references("value", f"[40 x {REFERENCE}]", 40)
check_references("value", "{" + ", ".join([REFERENCE] * 40) + "}", 40)

print(f"declare {REFERENCE} @sp_alloc(i64, i64)\ndeclare void @sp_collect()")
for number, body in enumerate(tests):
    print(f'define i1 @test{number}() noinline gc "stillpoint" {{\n{body}\nret i1 %holds\n}}')
print('define i32 @main() gc "stillpoint" {')
for number in range(len(tests)):
    print(f"%r{number} = call i1 @test{number}()\n"
          f"br i1 %r{number}, label %right{number}, label %wrong{number}\n"
          f"wrong{number}:\nret i32 {number + 1}\nright{number}:")
print("ret i32 0\n}")
