"""The `invokes` feature: exceptions that the C++ runtime really throws and catches."""

from contextlib import contextmanager
from typing import Iterator

from arithmetic import one_in
from body import Body, statement
from calls import PLAIN, RAW, emit_call
from control import merge, only_if
from kinds import I1, I32, I64, Aggregate, literal
from module import Function, Module
from objects import load, new_node, store, word


def define_thrower(module: Module) -> None:
    """@throw_if allocates, so that objects move between the invoke and its landing pad."""
    body = Body(module, Function("@throw_if", PLAIN))
    wanted = body.fresh(I1)
    body.observe(new_node(body))
    with only_if(body, wanted, 1):
        exception = body.external(RAW, "@__cxa_allocate_exception", word(8))
        store(body, body.checksum(), exception)
        module.entities["@_ZTIl"] = "@_ZTIl = external constant ptr"
        body.external(None, "@__cxa_throw", exception, literal(RAW, "@_ZTIl"), literal(RAW, "null"))
        body.terminate("unreachable")
    body.terminate("ret void")
    body.define(f"internal void @throw_if({wanted})")


def throw_sometimes(body: Body, odds: int) -> None:
    if "@throw_if" not in body.module.entities:
        define_thrower(body.module)
    body.spend(1)
    emit_call(body, None, f"void @throw_if({one_in(body, odds)})", True)


@contextmanager
def guarded(body: Body, catches: bool = True) -> Iterator[None]:
    """The invokes inside share one landing pad, which catches all or cleans up and resumes."""
    outer, after, pad = body.landing_pad, merge(body), merge(body)
    body.landing_pad = pad
    yield
    throw_sometimes(body, 3 if catches else 6)
    body.landing_pad = outer
    body.leave(after)
    body.enter(pad)
    kind = Aggregate((RAW, I32))
    landed = body.emit(kind, f"landingpad {kind} {'catch ptr null' if catches else 'cleanup'}")
    if catches:
        exception = body.emit(RAW, f"extractvalue {landed}, 0")
        body.keep(load(body, I64, body.external(RAW, "@__cxa_begin_catch", exception)))
        body.external(None, "@__cxa_end_catch")
        with body.repeated(0.5):
            body.run(2)
        body.leave(after)
    else:
        body.keep(new_node(body))
        body.retire()
        body.terminate(f"resume {landed}")
        body.function.throws = True
    body.enter(after)


@statement(4, "invokes", nests=True)
def try_block(body: Body) -> None:
    with guarded(body, catches=body.landing_pad is not None or body.chance(0.75)):
        body.run()


@statement(1.5, "invokes")
def throw(body: Body) -> None:
    throw_sometimes(body, 4 if body.landing_pad else 12)
