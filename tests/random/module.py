"""What the functions of one random program share: its features, node layout and globals."""

import random
from dataclasses import dataclass
from typing import Optional

from kinds import (BOX, CURSOR, DATA_BYTES, DOUBLE, FLOAT, GC, I1, I8, I16, I32, I64, LINK_ARRAY,
                   LINKS, MAYBE, NODE, TABLE, TAGGED, Aggregate, Compressed, Cursor, Int, Kind,
                   Place, Pointer, Vector)

FEATURES = ("places", "vectors", "aggregates", "interior", "copies", "invokes", "compressed",
            "tagged")
X86_64_LAYOUT = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
AARCH64_LAYOUT = ("e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64"
                  "-S128-Fn32")


@dataclass(frozen=True)
class Signature:
    convention: str
    result: Optional[Kind]
    parameters: tuple[tuple[Kind, str], ...]  # each with its attributes
    recursive: bool  # then an i32 comes before the parameters: the depth that is left

    def text(self, callee: str, operands: list[str]) -> str:
        return f"{self.convention} {self.result or 'void'} {callee}({', '.join(operands)})"


@dataclass
class Function:
    name: str
    signature: Signature
    cost: float = 0  # an estimate of the allocations and calls that one call leads to
    throws: bool = False
    called: bool = False


@dataclass(frozen=True)
class Recipe:
    """All that decides a program, apart from its seed."""

    features: frozenset[str]
    functions: int
    size: int
    typical: bool  # mostly calls, allocation and references, as a front end's output is
    held: int  # references that each function keeps from its start to its end
    aarch64: bool  # the reference variant stays on x86-64


class Module:
    """The reference variant draws the same random numbers, so it computes the same results."""

    def __init__(self, seed: int, recipe: Recipe, reference: bool) -> None:
        self.random = rng = random.Random(seed)
        self.features = features = recipe.features
        self.typical = recipe.typical
        self.reference = reference
        self.held = recipe.held
        self.aarch64 = recipe.aarch64
        self.functions: list[Function] = []
        self.entities: dict[str, str] = {}
        self.tagging = rng.choice(["even-ints", "odd-ints"]) if "tagged" in features else ""
        self.tag = int(self.tagging == "even-ints")
        self.compressed = Compressed(narrow=not reference)
        self.strategy = "statepoint-example"
        if "compressed" in features:
            self.strategy = rng.choice(["compressed-pointer", "stillpoint"])

        self.interior = Pointer(8 * rng.randrange(1, LINKS + DATA_BYTES // 8), True)
        self.slots: list[Kind] = [MAYBE] * LINKS
        self.slots += self.given("interior", self.interior) + self.given("tagged", TAGGED)
        self.data = 8 * len(self.slots)

        # Few enough of each that values of one kind meet in phis, selects and calls.
        far = [-8, -1, 4096, -70000, 1 << 33, -(1 << 40), self.data + DATA_BYTES]
        offsets = [self.interior.offset, rng.randrange(1, self.data), *rng.sample(far, 2)]
        self.derived = [Pointer(offset, rng.random() < 0.3) for offset in offsets]
        odd = [Int(bits) for bits in rng.sample([3, 7, 13, 17, 24, 31, 33, 48, 63, 65, 100], 2)]
        self.integers = [I1, I8, I16, I32, I32, I64, I64, I64, Int(128), *odd]
        self.scalars: list[Kind] = [*self.integers, FLOAT, DOUBLE, DOUBLE, TABLE, *self.derived]
        self.scalars += [NODE] * 7 + [MAYBE] * 4 + self.given("tagged", TAGGED, TAGGED, TAGGED)
        self.scalars += self.given("compressed", BOX, self.compressed, self.compressed)
        self.scalars += self.given("interior", self.interior, Pointer(self.interior.offset, False))
        self.vectors = self.choose_vectors() if "vectors" in features else []
        self.aggregates = [self.choose_aggregate(self.scalars + self.vectors, 2)
                           for _ in range(4 if "aggregates" in features else 0)]
        stored = [I8, I16, I32, I64, DOUBLE, MAYBE, MAYBE, *self.slots[LINKS:]]
        stored += self.given("compressed", self.compressed)
        self.shapes: list[Kind] = [MAYBE, LINK_ARRAY]
        self.shapes += [Aggregate((self.choose_aggregate(stored, 1), MAYBE)) for _ in range(2)]
        self.kinds = self.scalars + self.vectors + self.aggregates + [CURSOR] * 4
        self.kinds += self.given("places", *map(Place, self.shapes))
        if self.typical:
            self.integers = [I32, I64, I64]
            self.kinds = [NODE] * 8 + [I64, I64, I32, DOUBLE, MAYBE, *self.derived[:2]]
        self.variables: list[tuple[str, Kind, bool]] = []  # name, shape, whether thread-local
        for number, shape in enumerate(self.given("places", *self.shapes * 2)):
            local = number >= len(self.shapes) and rng.random() < 0.6
            self.variables.append((f"@g{number}", shape, local))

    def given(self, feature: str, *kinds: Kind) -> list[Kind]:
        return list(kinds) if feature in self.features else []

    def choose_vectors(self) -> list[Kind]:
        rng = self.random
        numbers: list[Kind] = [I8, I16, I32, I64, FLOAT, DOUBLE]
        elements = [NODE, MAYBE, Pointer(rng.choice(self.derived).offset, False)]
        lanes = elements + self.given("compressed", self.compressed)
        vectors: list[Kind] = [Vector(rng.choice([2, 2, 3, 4, 4, 8]), lane) for lane in lanes]
        return vectors + [Vector(rng.choice([2, 3, 4, 4, 8, 16]), lane)
                          for lane in rng.sample(numbers, 3)]

    def choose_aggregate(self, leaves: list[Kind], depth: int) -> Kind:
        def field() -> Kind:
            if depth > 0 and self.random.random() < 0.25:
                return self.choose_aggregate(leaves, depth - 1)
            return self.random.choice(leaves)

        if self.random.random() < 0.3:
            return Aggregate((field(),) * self.random.randint(1, 3), array=True)
        return Aggregate(tuple(field() for _ in range(self.random.randint(2, 4))))

    def may_escape(self, kind: Kind) -> bool:
        """Whether such a value may be passed or returned."""
        if isinstance(kind, Pointer) and kind.offset:
            return "interior" in self.features and kind.offset == self.interior.offset
        if isinstance(kind, Vector):
            return self.may_escape(kind.element)
        if isinstance(kind, Aggregate):
            return all(map(self.may_escape, kind.fields))
        return not isinstance(kind, Cursor)

    def declare(self, result: object, name: str, parameters: str) -> None:
        self.entities.setdefault(name, f"declare {result} {name}({parameters})")

    def function_attributes(self) -> str:
        text = "" if self.reference and "compressed" in self.features else f' gc "{self.strategy}"'
        if "invokes" in self.features:
            self.declare(I32, "@__gxx_personality_v0", "...")
            text += " personality ptr @__gxx_personality_v0"
        return text

    def text(self) -> str:
        spaces = "-p2:32:32-ni:1:2" if "compressed" in self.features else "-ni:1"
        lowered = self.reference and self.features & {"compressed", "tagged"}
        layout, triple = X86_64_LAYOUT, "x86_64-pc-linux-gnu"
        if self.aarch64 and not self.reference:
            layout, triple = AARCH64_LAYOUT, "aarch64-unknown-linux-gnu"
        lines = [f'target datalayout = "{layout}{"" if lowered else spaces}"',
                 f'target triple = "{triple}"', "",
                 "@sum = internal global i64 1",
                 f"@latest = internal global {GC} null"]
        for name, shape, local in self.variables:
            lines.append(f"{name} = internal {'thread_local ' * local}global {shape} "
                         "zeroinitializer, align 8")
        lines += self.entities.values()
        if self.tagging and not self.reference:
            lines += ["!llvm.module.flags = !{!0}",
                      f'!0 = !{{i32 1, !"stillpoint.tagging", !"{self.tagging}"}}']
        return "\n".join(lines) + "\n"
