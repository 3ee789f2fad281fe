/* A tree-walking interpreter with boxed numbers, closures and linked environments. It computes
 * Fibonacci number SIZE by double recursion. */
#include "common.h"

enum Form { NUMBER, VARIABLE, ADD, SUBTRACT, LESS, IF, LAMBDA, APPLY };

typedef struct Term SP_GC *Term;
struct Term {
  Term first, second, third;
  enum Form form;
  int number; /* a constant, or how many bindings out a variable is */
};

typedef void SP_GC *Value; /* a boxed long or a closure */

typedef struct Scope SP_GC *Scope;
struct Scope {
  Value value;
  Scope outer;
};

typedef struct Closure SP_GC *Closure;
struct Closure {
  Term body;
  Scope scope;
};

static Term term(enum Form form, Term first, Term second, Term third) {
  Term result = sp_alloc(3, sizeof(enum Form) + sizeof(int));
  result->first = first;
  result->second = second;
  result->third = third;
  result->form = form;
  return result;
}

static Term leaf(enum Form form, int number) {
  Term result = term(form, NULL, NULL, NULL);
  result->number = number;
  return result;
}

static Value box(long number) {
  long SP_GC *value = sp_alloc(0, sizeof(long));
  *value = number;
  return value;
}

static long unbox(Value value) {
  return *(long SP_GC *)value;
}

static Scope bind(Value value, Scope outer) {
  Scope scope = sp_alloc(2, 0);
  scope->value = value;
  scope->outer = outer;
  return scope;
}

static Value look_up(Scope scope, int distance) {
  while (distance-- > 0)
    scope = scope->outer;
  return scope->value;
}

/* A function's body sees its argument as variable 0, and the function itself as variable 1. */
static Value evaluate(Term code, Scope scope) {
  switch (code->form) {
  case NUMBER:
    return box(code->number);
  case VARIABLE:
    return look_up(scope, code->number);
  case ADD:
    return box(unbox(evaluate(code->first, scope)) + unbox(evaluate(code->second, scope)));
  case SUBTRACT:
    return box(unbox(evaluate(code->first, scope)) - unbox(evaluate(code->second, scope)));
  case LESS:
    return box(unbox(evaluate(code->first, scope)) < unbox(evaluate(code->second, scope)));
  case IF:
    return evaluate(unbox(evaluate(code->first, scope)) ? code->second : code->third, scope);
  case LAMBDA: {
    Closure closure = sp_alloc(2, 0);
    closure->body = code->first;
    closure->scope = bind(closure, scope);
    return closure;
  }
  case APPLY: {
    Closure closure = evaluate(code->first, scope);
    Value argument = evaluate(code->second, scope);
    return evaluate(closure->body, bind(argument, closure->scope));
  }
  }
  abort();
}

static Term call_self(int less) {
  Term argument = term(SUBTRACT, leaf(VARIABLE, 0), leaf(NUMBER, less), NULL);
  return term(APPLY, leaf(VARIABLE, 1), argument, NULL);
}

int main(int argc, char **argv) {
  int size = (int)size_argument(argc, argv, 32);
  Term small = term(LESS, leaf(VARIABLE, 0), leaf(NUMBER, 2), NULL);
  Term body = term(IF, small, leaf(VARIABLE, 0), term(ADD, call_self(1), call_self(2), NULL));
  Term program = term(APPLY, term(LAMBDA, body, NULL, NULL), leaf(NUMBER, size), NULL);
  return report(unbox(evaluate(program, bind(NULL, NULL))));
}
