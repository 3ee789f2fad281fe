"""Measures the compiler on one function of each shape, and on one that is ten times as large."""

import time
from pathlib import Path
from typing import Callable

from tools import Command, execute

REFERENCE = "ptr addrspace(1)"
DECLARATIONS = (f"declare void @call()\ndeclare void @use({REFERENCE})\n"
                f"declare {REFERENCE} @make()\n")


def straight(n: int) -> list[str]:
    """One block, in which each value is used again much later."""
    lines = ["%v0 = load i64, ptr addrspace(1) %p"]
    for i in range(1, n):
        earlier = max(i - 1 - i * 7 % 40, 0)
        lines.append(f"%v{i} = {['add', 'xor', 'mul'][i % 3]} i64 %v{i - 1}, %v{earlier}")
        lines += ["call void @call()"] * (i % 50 == 0)
    return lines + [f"store i64 %v{n - 1}, ptr addrspace(1) %p", "ret void"]


def diamonds(n: int) -> list[str]:
    lines = [f"%r0 = call {REFERENCE} @make()", "br label %join0", "join0:"]
    for i in range(1, n // 6):
        lines += [f"%c{i} = icmp eq {REFERENCE} %r{i - 1}, %p",
                  f"br i1 %c{i}, label %then{i}, label %join{i}", f"then{i}:",
                  f"%m{i} = call {REFERENCE} @make()", f"br label %join{i}", f"join{i}:",
                  f"%r{i} = phi {REFERENCE} [%r{i - 1}, %join{i - 1}], [%m{i}, %then{i}]",
                  f"call void @use({REFERENCE} %r{i})"]
    return lines + ["ret void"]


def loops(n: int) -> list[str]:
    lines = ["br label %loop0", "loop0:", "br label %loop1"]
    for i in range(1, n // 6):
        lines += [f"loop{i}:", f"%i{i} = phi i64 [0, %loop{i - 1}], [%n{i}, %loop{i}]",
                  f"%a{i} = getelementptr i64, {REFERENCE} %p, i64 %i{i}",
                  f"store i64 %x, {REFERENCE} %a{i}", f"%n{i} = add i64 %i{i}, 1",
                  f"%c{i} = icmp ult i64 %n{i}, %x",
                  f"br i1 %c{i}, label %loop{i}, label %loop{i + 1}"]
    return lines + [f"loop{n // 6}:", "ret void"]


def phis(n: int) -> list[str]:
    """A loop that turns all its references round by one place."""
    count = n // 2
    return ["br label %loop", "loop:",
            *(f"%r{i} = phi {REFERENCE} [%p, %entry], [%r{(i + 1) % count}, %loop]"
              for i in range(count)),
            *(f"call void @use({REFERENCE} %r{i})" for i in range(count)),
            f"%c = icmp eq {REFERENCE} %r0, null",
            "br i1 %c, label %end, label %loop", "end:", "ret void"]


def cases(n: int) -> list[str]:
    count = n // 2
    labels = " ".join(f"i64 {i * 3 + i // 100 * 5000}, label %case{i}" for i in range(count))
    lines = [f"switch i64 %x, label %end [{labels}]"]
    for i in range(count):
        lines += [f"case{i}:", f"%m{i} = call {REFERENCE} @make()", "br label %end"]
    incoming = "".join(f", [%m{i}, %case{i}]" for i in range(count))
    return lines + ["end:", f"%r = phi {REFERENCE} [%p, %entry]{incoming}",
                    f"call void @use({REFERENCE} %r)", f"call void @use({REFERENCE} %p)",
                    "ret void"]


def roots_times_calls(n: int) -> list[str]:
    """Each call makes a reference that stays live across all the later ones."""
    return [*(f"%r{i} = call {REFERENCE} @make()" for i in range(n // 2)),
            *(f"call void @use({REFERENCE} %r{i})" for i in range(n // 2)), "ret void"]


def opposite_phis(n: int) -> list[str]:
    """Two phis that list their many edges in opposite orders."""
    count = n // 2
    labels = " ".join(f"i64 {i}, label %case{i}" for i in range(1, count))
    lines = [f"switch i64 %x, label %case0 [{labels}]"]
    for i in range(count):
        lines += [f"case{i}:", f"store volatile i64 {i}, {REFERENCE} %p", "br label %end"]
    edges = [f"[{i}, %case{i}]" for i in range(count)]
    return lines + ["end:", f"%a = phi i64 {', '.join(edges)}",
                    f"%b = phi i64 {', '.join(reversed(edges))}", "%c = mul i64 %a, %b",
                    f"store i64 %c, {REFERENCE} %p", "ret void"]


def on_values(t: str, *steps: str) -> list[str]:
    """The steps compute %r from %a and %b, all of which have the type T."""
    return [f"%a = load volatile {t}, {REFERENCE} %p", f"%b = load volatile {t}, {REFERENCE} %p",
            *(step.replace("T", t) for step in steps), f"store {t} %r, {REFERENCE} %p", "ret void"]


def integer(n: int) -> str:
    return f"i{min(n * 65536 // 200_000, 65536)}"


def wide_product(n: int) -> list[str]:
    return on_values(integer(n), "%m = call {T, i1} @llvm.smul.with.overflow(T %a, T %b)",
                     "%v = extractvalue {T, i1} %m, 0", "%o = extractvalue {T, i1} %m, 1",
                     "%r = select i1 %o, T %a, T %v")


def wide_division(n: int) -> list[str]:
    return on_values(integer(n), "%r = srem T %a, %b")


def wide_shift(n: int) -> list[str]:
    return on_values(integer(n), "%r = ashr T %a, %b")


def wide_conversions(n: int) -> list[str]:
    return on_values(integer(n), "%f = sitofp T %a to double", "%r = fptosi double %f to T")


def wide_bitcasts(n: int) -> list[str]:
    count = int(integer(n)[1:]) // 7
    lanes = f"<{count} x i7>"
    return on_values(f"i{7 * count}", f"%u = bitcast T %a to {lanes}", f"%v = bitcast T %b to {lanes}",
                     f"%w = add {lanes} %u, %v", f"%r = bitcast {lanes} %w to T")


def odd_vector(n: int) -> list[str]:
    return on_values(f"<{n // 8 | 1} x i8>", "%r = add T %a, %b")


def packed_vector(n: int) -> list[str]:
    """It has no instruction, so its lanes are taken out and put back."""
    return on_values(f"<{1 << (n // 16).bit_length()} x i32>", "%r = udiv T %a, %b")


def array_of_references(n: int) -> list[str]:
    return on_values(f"[{min(n // 25, 8192)} x {REFERENCE}]", "%r = call T @make(T %a)")


SHAPES = [straight, diamonds, loops, phis, opposite_phis, cases, roots_times_calls, wide_product,
          wide_division, wide_shift, wide_conversions, wide_bitcasts, odd_vector, packed_vector,
          array_of_references]


def write_module(shape: Callable[[int], list[str]], size: int, work: Path) -> Path:
    text = work / f"{shape.__name__}-{size}.ll"
    text.write_text("\n".join([
        f'{DECLARATIONS}define void @f({REFERENCE} %p, i64 %x) gc "statepoint-example" {{',
        "entry:", *shape(size), "}"]))
    execute(["llvm-as", "-disable-verify", text])
    return text.with_suffix(".bc")


def seconds(*commands: Command, runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        for command in commands:
            execute(command)
        return time.perf_counter() - start
    return min(once() for _ in range(runs))


def megabytes(command: Command, work: Path) -> float:
    """The most memory that the command holds at once."""
    execute(["time", "--format=%M", "--output", work / "memory", *command])
    return int((work / "memory").read_text()) / 1024


def growth(size: int, work: Path) -> bool:
    output = work / "growth.o"

    def ours(module: Path) -> Command:
        return ["stillpoint", "compile", "--backend=native", module, "-o", output]

    print(f"| Shape | Size {size // 10:,}, s | {size:,}, s | Ratio | {size // 10:,}, MB "
          f"| {size:,}, MB |\n|---|--:|--:|--:|--:|--:|")
    for shape in SHAPES:
        commands = [ours(write_module(shape, count, work)) for count in (size // 10, size)]
        short, long = map(seconds, commands)
        memory = " | ".join(f"{megabytes(command, work):.0f}" for command in commands)
        print(f"| {shape.__name__} | {short:.3f} | {long:.3f} | {long / short:.1f} | {memory} |",
              flush=True)
    small, rewritten = write_module(roots_times_calls, 500, work), work / "rewritten.bc"
    theirs = seconds(["opt", "-passes=rewrite-statepoints-for-gc", small, "-o", rewritten],
                     ["llc", "-O0", "-filetype=obj", rewritten, "-o", output], runs=1)
    mine = seconds(ours(write_module(roots_times_calls, 5000, work)))
    sizes = [line.split() for line in execute(["llvm-size", "-A", output]).splitlines()]
    maps = sum(int(row[1]) for row in sizes if row and row[0].startswith(b"stillpoint_"))
    print(f"\nroots_times_calls: {mine:.3f} s for 5,000 calls, to a map of {maps:,} bytes; "
          f"opt and llc -O0 take {theirs:.3f} s for 500")
    return True
