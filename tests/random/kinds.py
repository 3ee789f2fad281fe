"""The kinds of value in a random program: an IR type, and what is known of the value."""

from dataclasses import dataclass

GC = "ptr addrspace(1)"


@dataclass(frozen=True)
class Kind:
    def __str__(self) -> str:
        return GC

    @property
    def parts(self) -> tuple[str, ...]:
        """The IR types of the SSA values that travel together as one value of this kind."""
        return (str(self),)


@dataclass(frozen=True)
class Int(Kind):
    bits: int

    def __str__(self) -> str:
        return f"i{self.bits}"


@dataclass(frozen=True)
class Float(Kind):
    bits: int

    def __str__(self) -> str:
        return "float" if self.bits == 32 else "double"


@dataclass(frozen=True)
class Pointer(Kind):
    """A reference to a node, plus a constant that may lead far outside it."""

    offset: int
    nullable: bool


@dataclass(frozen=True)
class Cursor(Kind):
    """A pointer derived from a node, with its distance from it; or null, with distance 0."""

    @property
    def parts(self) -> tuple[str, ...]:
        return (GC, "i64")


@dataclass(frozen=True)
class Table(Kind):
    """An object with TABLE_LENGTH or more references, each to a node or null."""


@dataclass(frozen=True)
class Box(Kind):
    """An object with BOX_LENGTH compressed references and one word of data."""


@dataclass(frozen=True)
class Tagged(Kind):
    """A small integer, a reference to a node, or null."""


@dataclass(frozen=True)
class Compressed(Kind):
    """A compressed reference to a node, or null. The reference variant keeps it at full width."""

    narrow: bool

    def __str__(self) -> str:
        return "ptr addrspace(2)" if self.narrow else GC


@dataclass(frozen=True)
class Place(Kind):
    """The address of initialized stack, global or thread-local memory."""

    shape: Kind

    def __str__(self) -> str:
        return "ptr"


@dataclass(frozen=True)
class Vector(Kind):
    count: int
    element: Kind

    def __str__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(frozen=True)
class Aggregate(Kind):
    """A struct, or an array if `array` is set; then all the fields are alike."""

    fields: tuple[Kind, ...]
    array: bool = False

    def __str__(self) -> str:
        if self.array:
            return f"[{len(self.fields)} x {self.fields[0]}]"
        return "{" + ", ".join(map(str, self.fields)) + "}"


I1, I8, I16, I32, I64 = Int(1), Int(8), Int(16), Int(32), Int(64)
FLOAT, DOUBLE = Float(32), Float(64)
NODE, MAYBE = Pointer(0, False), Pointer(0, True)
CURSOR, TABLE, BOX, TAGGED = Cursor(), Table(), Box(), Tagged()

LINKS = 4  # a node starts with this many MAYBE slots
DATA_BYTES = 32  # and ends with at least this much data
TABLE_LENGTH = 8
BOX_LENGTH = 5
LINK_ARRAY = Aggregate((MAYBE,) * LINKS, array=True)


def element_of(kind: Kind) -> Kind:
    return kind.element if isinstance(kind, Vector) else kind


def shaped_like(kind: Kind, element: Kind) -> Kind:
    return Vector(kind.count, element) if isinstance(kind, Vector) else element


def width(kind: Kind) -> int:
    """The bits in a number, or in each lane of a vector of numbers."""
    element = element_of(kind)
    assert isinstance(element, (Int, Float))
    return element.bits


def mangled(kind: Kind) -> str:
    """A number or vector of numbers, as spelt in an intrinsic's name."""
    if isinstance(kind, Vector):
        return f"v{kind.count}{mangled(kind.element)}"
    return f"{'f' if isinstance(kind, Float) else 'i'}{width(kind)}"


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def layout(kind: Kind) -> tuple[int, int]:
    """The size and alignment in bytes of a kind that a Place can hold."""
    if isinstance(kind, Aggregate):
        size, alignment = 0, 1
        for field_size, field_alignment in map(layout, kind.fields):
            size = round_up(size, field_alignment) + field_size
            alignment = max(alignment, field_alignment)
        return round_up(size, alignment), alignment
    if isinstance(kind, (Int, Float)):
        return kind.bits // 8, kind.bits // 8
    return (4, 4) if kind == Compressed(True) else (8, 8)


@dataclass(frozen=True)
class Value:
    kind: Kind
    names: tuple[str, ...]  # one operand for each of the kind's parts

    @property
    def name(self) -> str:
        return self.names[0]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def viewed_as(self, kind: Kind) -> "Value":
        return Value(kind, self.names)


def literal(kind: Kind, text: object) -> Value:
    """A constant; for a vector, the same one in each lane."""
    if isinstance(kind, Vector):
        return Value(kind, (f"splat ({literal(kind.element, text)})",))
    if isinstance(kind, Int) and isinstance(text, int):
        half = 1 << kind.bits - 1
        text = (text + half) % (2 * half) - half
    return Value(kind, (str(text),))
