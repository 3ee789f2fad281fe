"""The `aggregates` feature: struct and array values. calls.py adds `sret` and `byval`."""

from body import Body, digester, maker, statement
from kinds import LINK_ARRAY, Aggregate, Kind, Value
from objects import address, any_node, load, store
from places import any_place, shape_of


@maker(Aggregate)
def make_aggregate(body: Body, kind: Aggregate) -> Value:
    value = Value(kind, (body.random.choice(["poison", "undef", "zeroinitializer"]),))
    for index in body.random.sample(range(len(kind.fields)), len(kind.fields)):
        field = body.make(kind.fields[index]) if body.chance(0.3) else body.pick(kind.fields[index])
        value = body.emit(kind, f"insertvalue {value}, {field}, {index}")
    return value


@digester(Aggregate)
def digest_aggregate(body: Body, value: Value) -> Value:
    assert isinstance(value.kind, Aggregate)
    return body.combine(body.digest(body.emit(kind, f"extractvalue {value}, {index}"))
                        for index, kind in enumerate(value.kind.fields))


@statement(6, "aggregates")
def access_field(body: Body) -> None:
    value = body.pick(body.random.choice(body.module.aggregates))
    kind: Kind = value.kind
    path = ""
    while isinstance(kind, Aggregate) and (not path or body.chance(0.7)):
        index = body.random.randrange(len(kind.fields))
        kind, path = kind.fields[index], f"{path}, {index}"
    if body.chance(0.5):
        body.keep(body.emit(kind, f"extractvalue {value}{path}"))
    else:
        body.keep(body.emit(value.kind, f"insertvalue {value}, {body.pick(kind)}{path}"))


@statement(3, "aggregates")
def access_whole(body: Body) -> None:
    kind: Kind = LINK_ARRAY
    if body.chance(0.3):
        at = address(body, any_node(body), 0)
    else:
        at = any_place(body)
        kind = shape_of(at)
    replacement = body.pick(kind)
    body.keep(load(body, kind, at))
    store(body, replacement, at)
