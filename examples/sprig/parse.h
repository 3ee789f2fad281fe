/* The parser checks forms and makes a tree of them, in which each name leads to its variable. What
 * it accepts, the emitter can compile. */
#ifndef SPRIG_PARSE_H
#define SPRIG_PARSE_H

#include <stdbool.h>

#include "read.h"

/* The most local variables that are in scope at once, and the most arguments of a function. */
enum { MOST_VARIABLES = 250 };

/* Each kind's children are in its comment. */
enum node_kind {
  CONSTANT,
  TEXT,
  LOCAL,
  GLOBAL,
  SET_LOCAL,  /* value */
  SET_GLOBAL, /* value */
  DEFINE,     /* value */
  BIND,       /* value; the variable is in scope for the rest of the DO around it */
  DO,         /* step... */
  IF,         /* test, then, else */
  AND,        /* operand... */
  OR,         /* operand... */
  WHILE,      /* test, body */
  CATCH,      /* body, handler */
  FINALLY,    /* body, clean-up */
  LAMBDA,     /* body */
  CALL,       /* function, argument... */
  ARITHMETIC, /* left, right */
  COMPARISON, /* left, right */
  SUPPORT,    /* argument... of a function in runtime/ */
  NEW_VECTOR, /* element... */
};

enum { ANY_NUMBER = -1 };

struct builtin {
  const char *name;
  int arity; /* a SUPPORT function that takes ANY_NUMBER gets them as one vector */
  enum node_kind kind;
  const char *function; /* LLVM's intrinsic, or ours */
  int predicate;        /* of a comparison */
};

struct variable {
  const char *name;
  struct function *owner;
  bool assigned, captured;
  struct variable *outer;       /* the one that came into scope before it */
  int depth;                    /* how many are in scope with it */
  struct LLVMOpaqueValue *slot; /* for the emitter */
};

struct function {
  const char *name;
  struct function *outer;
  int arity, capture_count;
  struct variable *last_parameter; /* `outer` leads to the others */
  struct variable **captures;
};

struct node {
  enum node_kind kind;
  int line;
  struct node *first, *next; /* its children, and its next sibling */
  int count;                 /* of its children */
  int64_t bits;              /* of a constant */
  const struct form *form;   /* a text, or a global's name */
  struct variable *variable;
  struct function *function;
  const struct builtin *builtin;
};

/* Returns a DO of the chain of forms. */
struct node *parse_unit(struct unit *unit, const struct form *forms);

#endif
