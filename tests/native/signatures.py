"""Calls between the back ends, both ways, with any IR types and conventions, as objects move."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Union

from operations import FLOATS, Type, edge_value, parse
from tools import execute

REFERENCE = "ptr addrspace(1)"
SCALARS = parse("i1 i7 i8 i16 i24 i32 i32 i48 i64 i64 i65 i128 i200 half bfloat float float double "
                "double x86_fp80 fp128") + [Type(REFERENCE), Type("ptr")]
LANES = ["i1", "i8", "i16", "i32", "i64", "half", "bfloat", "float", "double", "ptr", REFERENCE]
CONVENTIONS = ["ccc", "fastcc", "tailcc", "coldcc", "x86_64_sysvcc", "preserve_mostcc"]
ONLY_CALLED = ["preserve_allcc"]  # LLVM's back end must define it
FUNCTIONS = 12

# Clobbers each register that a C function may, and may move every object.
SUPPORT = r"""
#include <stdio.h>
#include <stdlib.h>
#include <stillpoint.h>
long SP_GC *box(long number) {
  long SP_GC *object = sp_alloc(0, sizeof number);
  *object = number;
  return object;
}
void expect(_Bool holds, const char *what) {
  if (!holds)
    exit(fprintf(stderr, "wrong: %s\n", what) > 0);
}
void disturb(_Bool collects) {
  if (collects)
    sp_collect();
  __asm__ volatile(".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n movq $-1, %\\r\n.endr\n"
                   ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                   "pcmpeqd %xmm\\n, %xmm\\n\n.endr");
}
"""


@dataclass(frozen=True)
class Aggregate:
    members: tuple["AnyType", ...]
    is_array: bool = False

    def __str__(self) -> str:
        if self.is_array:
            return f"[{len(self.members)} x {self.members[0]}]"
        return "{" + ", ".join(map(str, self.members)) + "}"


AnyType = Union[Type, Aggregate]
KEPT = Aggregate((Type(REFERENCE),) * 8 + (Type("i64"), Type("double")) * 8)  # across each call


def random_type(rng: random.Random, depth: int = 0) -> AnyType:
    choice = rng.random()
    if choice < 0.35 - 0.1 * depth:
        if rng.random() < 0.4:
            return Aggregate((random_type(rng, depth + 1),) * rng.randrange(1, 6), True)
        return Aggregate(tuple(random_type(rng, depth + 1) for _ in range(rng.randrange(5))))
    vector = Type(rng.choice(LANES), rng.choice([1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16]))
    # The other vectors of i1 go to LLVM's back end.
    is_usable = vector.lane != "i1" or (not depth and vector.lanes in (1, 2, 4, 8, 16))
    return vector if choice < 0.6 and is_usable else rng.choice(SCALARS)


def leaves(t: AnyType, path: str = "") -> Iterator[tuple[str, Type]]:
    if isinstance(t, Type):
        yield path, t
    else:
        for index, member in enumerate(t.members):
            yield from leaves(member, f"{path}, {index}")


class Body:
    """The instructions of one function. A value's contents follow from its name alone."""

    def __init__(self, name: str) -> None:
        self.name, self.lines = name, [""]

    def add(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def make(self, t: AnyType, name: str) -> str:
        rng, whole = random.Random(self.name + name), "zeroinitializer"
        for path, leaf in leaves(t):
            value = "poison"
            for lane in range(leaf.lanes or 1):
                integer, number = contents(leaf.lane, rng)
                if leaf.lane == REFERENCE:
                    scalar = self.add(f"call {REFERENCE} @box(i64 {number})")
                else:
                    self.lines.append(f"store volatile {integer} {number}, ptr @spare")
                    scalar = self.add(f"load volatile {leaf.lane}, ptr @spare")
                value = (self.add(f"insertelement {leaf} {value}, {leaf.lane} {scalar}, i32 {lane}")
                         if leaf.lanes else scalar)
            whole = self.add(f"insertvalue {t} {whole}, {leaf} {value}{path}") if path else value
        return whole

    def check(self, t: AnyType, name: str, whole: str) -> None:
        rng, holds = random.Random(self.name + name), "true"
        for path, leaf in leaves(t):
            value = self.add(f"extractvalue {t} {whole}{path}") if path else whole
            for lane in range(leaf.lanes or 1):
                integer, number = contents(leaf.lane, rng)
                scalar = (self.add(f"extractelement {leaf} {value}, i32 {lane}")
                          if leaf.lanes else value)
                cast = "ptrtoint" if leaf.lane == "ptr" else "bitcast"
                bits = self.add(f"load i64, {REFERENCE} {scalar}" if leaf.lane == REFERENCE
                                else f"{cast} {leaf.lane} {scalar} to {integer}")
                holds = self.add(f"and i1 {holds}, "
                                 + self.add(f"icmp eq {integer} {bits}, {number}"))
        self.lines.append(f"call void @expect(i1 zeroext {holds}, ptr @{self.name}.{name})")


def contents(lane: str, rng: random.Random) -> tuple[str, int]:
    """LLVM passes a bfloat through a float, and so flushes one that is not normal."""
    scalar = Type("i64" if lane.startswith("ptr") else lane)
    number = edge_value(scalar, rng) if lane in FLOATS else rng.getrandbits(scalar.bits)
    return f"i{scalar.bits}", number & 0xbfff | 0x2000 if lane == "bfloat" else number


def extension(t: AnyType, rng: random.Random) -> str:
    is_narrow = isinstance(t, Type) and not t.lanes and t.lane[0] == "i" and t.bits < 64
    return rng.choice(["", "zeroext", "signext"]) if is_narrow else ""


def make_pair(name: str, convention: str, cpu: str, rng: random.Random) -> tuple[str, str]:
    result, *parameters = (random_type(rng) for _ in range(rng.randrange(1, 12)))
    # On LLVM's path, a tailcc call is refused unless the size of its stack arguments is a multiple
    # of their alignment. A last vector on the stack makes it one.
    if convention == "tailcc" and any(leaf.lanes or leaf.lane in ("x86_fp80", "fp128", "i128")
                                      for t in parameters for _, leaf in leaves(t)):
        parameters.append(Aggregate((Type("float", 8),) * 9, True))
    typed = [f"{t} {extension(t, rng)}" for t in parameters]
    start = f"{convention} {extension(result, rng)} {result} @{name}"
    attributes = f'"target-cpu"="{cpu}" gc "stillpoint"'
    caller, callee = Body(name), Body(name)
    # Only across a call that is no safepoint does LLVM count on all that a convention preserves.
    is_leaf = REFERENCE not in str(result) and rng.random() < 0.3
    given = [f"{typed[i]} {caller.make(t, f'a{i}')}" for i, t in enumerate(parameters)]
    kept = caller.make(KEPT, "kept")
    call = f"call {start}({', '.join(given)})" + ' "gc-leaf-function"' * is_leaf
    returned = caller.add(call)
    caller.check(KEPT, "kept", kept)
    caller.check(result, "result", returned)
    callee.lines.append(f"call void @disturb(i1 zeroext {int(not is_leaf)})")
    for i, t in enumerate(parameters):
        callee.check(t, f"a{i}", f"%a{i}")
    callee.lines.append(f"ret {result} {callee.make(result, 'result')}")
    texts = {"kept": convention, "result": f"{convention} {result}",
             **{f"a{i}": str(t) for i, t in enumerate(parameters)}}
    strings = "".join(f'@{name}.{key} = private constant [{len(name + key + text) + 3} x i8] '
                      f'c"{name} {key} {text}\\00"\n' for key, text in texts.items())
    named = ", ".join(f"{t} %a{i}" for i, t in enumerate(typed))
    return (f"{strings}declare {start}({', '.join(typed)})\n"
            f"define void @call.{name}() {attributes} {{" + "\n".join(caller.lines)
            + "\nret void\n}\n",
            f"{strings}define {start}({named}) {attributes} {{" + "\n".join(callee.lines) + "\n}\n")


def signatures(seed: int, work: Path, cpu: str) -> bool:
    rng = random.Random(seed)
    header = (f"declare {REFERENCE} @box(i64)\ndeclare void @disturb(i1 zeroext)\n"
              'declare void @expect(i1 zeroext, ptr) "gc-leaf-function"\n'
              "@spare = internal global [32 x i8] zeroinitializer, align 32\n")
    texts = {"callers": header, "callees": header, "preserving": header}
    for number in range(FUNCTIONS):
        convention = rng.choice(CONVENTIONS * 2 + ONLY_CALLED)
        caller, callee = make_pair(f"f{number}", convention, cpu, rng)
        texts["callers"] += caller
        texts["preserving" if convention in ONLY_CALLED else "callees"] += callee
    calls = "".join(f"call void @call.f{number}()\n" for number in range(FUNCTIONS))
    texts["callers"] += f'define i32 @main() gc "stillpoint" {{\n{calls}ret i32 0\n}}\n'
    (work / "support.c").write_text(SUPPORT)
    execute(["stillpoint", "compile", work / "support.c", "-o", work / "support.o"])
    for name, text in texts.items():
        (work / f"{name}.ll").write_text(text)
        for side in ["llvm"] + ["native"] * (name != "preserving"):
            execute(["stillpoint", "compile", "--check", f"--backend={side}", work / f"{name}.ll",
                     "-o", work / f"{name}.{side}.o"])
    for callers, callees in ("native", "llvm"), ("llvm", "native"):
        program = work / f"{callers}-calls-{callees}"
        execute(["stillpoint", "build", work / f"callers.{callers}.o", work / "preserving.llvm.o",
                 work / f"callees.{callees}.o", work / "support.o", "-o", program])
        execute(["env", "SP_STRESS=7", program], seconds=20)
    return True
