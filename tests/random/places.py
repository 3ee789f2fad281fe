"""References in globals, thread-locals and allocas, reached through their addresses."""

from arithmetic import below
from body import Body, digester, maker, statement
from kinds import MAYBE, Aggregate, Kind, Place, Value, literal
from objects import load, reference, store


def shape_of(place: Value) -> Kind:
    assert isinstance(place.kind, Place)
    return place.kind.shape


def member(body: Body, place: Value, index: int) -> Value:
    shape = shape_of(place)
    assert isinstance(shape, Aggregate)
    return body.emit(Place(shape.fields[index]),
                     f"getelementptr inbounds {shape}, {place}, i32 0, i32 {index}")


def leaves(body: Body, place: Value) -> list[Value]:
    shape = shape_of(place)
    if not isinstance(shape, Aggregate):
        return [place]
    return [leaf for index in range(len(shape.fields))
            for leaf in leaves(body, member(body, place, index))]


def any_leaf(body: Body, place: Value) -> Value:
    while isinstance(shape := shape_of(place), Aggregate):
        if shape.array and body.chance(0.5):
            index = below(body, len(shape.fields))
            place = body.emit(Place(shape.fields[0]),
                              f"getelementptr {shape}, {place}, i64 0, {index}")
        else:
            place = member(body, place, body.random.randrange(len(shape.fields)))
    return place


def initialize(body: Body, place: Value) -> None:
    for leaf in leaves(body, place):
        kind = shape_of(leaf)
        store(body, body.pick(kind) if body.chance(0.6) else literal(kind, "zeroinitializer"), leaf)


def variable(body: Body, name: str, shape: Kind, thread_local: bool) -> Value:
    place = literal(Place(shape), name)
    if thread_local:
        return body.external(place.kind, "@llvm.threadlocal.address.p0", place)
    return place


def any_place(body: Body) -> Value:
    return body.pick(Place(body.random.choice(body.module.shapes)))


@maker(Place)
def make_place(body: Body, kind: Place) -> Value:
    variables = [entry for entry in body.module.variables if entry[1] == kind.shape]
    if variables and body.chance(0.5):
        return variable(body, *body.random.choice(variables))
    place = body.alloca(kind, kind.shape)
    initialize(body, place)
    return place


@digester(Place)
def digest_place(body: Body, place: Value) -> Value:
    leaf = any_leaf(body, place)
    return body.digest(load(body, shape_of(leaf), leaf))


@statement(8, "places")
def access_place(body: Body) -> None:
    leaf = any_leaf(body, any_place(body))
    kind = shape_of(leaf)
    if body.chance(0.6):
        body.keep(load(body, kind, leaf))
    if body.chance(0.7):
        store(body, reference(body) if kind == MAYBE else body.pick(kind), leaf)
    if kind == MAYBE and body.chance(0.3):
        body.keep(leaf)
