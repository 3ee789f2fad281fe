/* The language's syntax, and its rules of scope. */
#include "parse.h"

#include <llvm-c/Core.h>
#include <string.h>

#include "tags.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct builtin builtins[] = {
    {"+", 2, ARITHMETIC, .function = "llvm.sadd.with.overflow.i64"},
    {"-", 2, ARITHMETIC, .function = "llvm.ssub.with.overflow.i64"},
    {"*", 2, ARITHMETIC, .function = "llvm.smul.with.overflow.i64"},
    {"=", 2, COMPARISON, .predicate = LLVMIntEQ},
    {"<", 2, COMPARISON, .predicate = LLVMIntSLT},
    {">", 2, COMPARISON, .predicate = LLVMIntSGT},
    {"<=", 2, COMPARISON, .predicate = LLVMIntSLE},
    {">=", 2, COMPARISON, .predicate = LLVMIntSGE},
    {"/", 2, SUPPORT, .function = "sprig_divide"},
    {"%", 2, SUPPORT, .function = "sprig_remainder"},
    {"not", 1, SUPPORT, .function = "sprig_not"},
    {"same?", 2, SUPPORT, .function = "sprig_same"},
    {"type", 1, SUPPORT, .function = "sprig_type"},
    {"vector", ANY_NUMBER, .kind = NEW_VECTOR},
    {"make-vector", 2, SUPPORT, .function = "sprig_make_vector"},
    {"length", 1, SUPPORT, .function = "sprig_length"},
    {"get", 2, SUPPORT, .function = "sprig_get"},
    {"put!", 3, SUPPORT, .function = "sprig_put"},
    {"substring", 3, SUPPORT, .function = "sprig_substring"},
    {"string", ANY_NUMBER, SUPPORT, .function = "sprig_string"},
    {"print", ANY_NUMBER, SUPPORT, .function = "sprig_print"},
    {"throw", 1, SUPPORT, .function = "sprig_throw"},
};

static const struct constant {
  const char *name;
  int64_t bits;
} constants[] = {{"nil", NIL}, {"false", FALSE}, {"true", TRUE}};

struct parser {
  struct unit *unit;
  struct function *function; /* null at the top level */
  struct variable *scope;    /* the innermost variable */
};

/* Nodes */

static struct node *parse(struct parser *p, const struct form *form);

static struct node *new_node(struct parser *p, enum node_kind kind, int line, struct node *first) {
  struct node *node = unit_allocate(p->unit, sizeof *node);
  *node = (struct node){.kind = kind, .line = line, .first = first, .bits = NIL};
  for (; first; first = first->next)
    node->count++;
  return node;
}

static struct node *parse_each(struct parser *p, const struct form *forms) {
  struct node *first = NULL;
  for (struct node **end = &first; forms; forms = forms->next, end = &(*end)->next)
    *end = parse(p, forms);
  return first;
}

static struct node *parse_body(struct parser *p, int line, const struct form *forms) {
  return new_node(p, DO, line, parse_each(p, forms));
}

/* Names */

static bool is_name(const struct form *form, const char *name) {
  return form && form->kind == NAME_FORM && strcmp(form->text, name) == 0;
}

static const struct builtin *builtin_of(const struct form *name) {
  for (size_t i = 0; i < COUNT(builtins); i++)
    if (is_name(name, builtins[i].name))
      return &builtins[i];
  return NULL;
}

static const struct constant *constant_of(const struct form *name) {
  for (size_t i = 0; i < COUNT(constants); i++)
    if (is_name(name, constants[i].name))
      return &constants[i];
  return NULL;
}

static const struct syntax *syntax_of(const struct form *name);

static void expect_variable(struct parser *p, const struct form *name) {
  if (name->kind != NAME_FORM)
    unit_fail(p->unit, name->line, "expected a name");
  if (builtin_of(name) || constant_of(name) || syntax_of(name))
    unit_fail(p->unit, name->line, "%s is built in, and cannot be a variable", name->text);
}

static struct variable *declare(struct parser *p, const struct form *name) {
  expect_variable(p, name);
  struct variable *variable = unit_allocate(p->unit, sizeof *variable);
  *variable = (struct variable){.name = name->text, .owner = p->function, .outer = p->scope};
  variable->depth = p->scope ? p->scope->depth + 1 : 1;
  if (variable->depth > MOST_VARIABLES)
    unit_fail(p->unit, name->line, "more than %d variables are in scope", MOST_VARIABLES);
  return p->scope = variable;
}

/* Each function between the variable's use and its owner must carry it. */
static void capture(struct function *function, struct variable *variable) {
  for (; function != variable->owner; function = function->outer) {
    for (int i = 0; i < function->capture_count; i++)
      if (function->captures[i] == variable)
        return;
    function->captures[function->capture_count++] = variable;
    variable->captured = true;
  }
}

static struct node *parse_variable(struct parser *p, const struct form *name) {
  expect_variable(p, name);
  struct variable *variable = p->scope;
  while (variable && !is_name(name, variable->name))
    variable = variable->outer;
  if (variable)
    capture(p->function, variable);
  struct node *node = new_node(p, variable ? LOCAL : GLOBAL, name->line, NULL);
  node->variable = variable;
  node->form = name;
  return node;
}

/* Special forms. Each gets the forms after its keyword, and returns null if their shape is wrong.
 */

static struct node *parse_function(struct parser *p, int line, const char *name,
                                   const struct form *parameters, const struct form *body) {
  struct function *function = unit_allocate(p->unit, sizeof *function);
  *function = (struct function){.name = name, .outer = p->function};
  if (p->scope)
    function->captures = unit_allocate(p->unit, p->scope->depth * sizeof(struct variable *));
  struct parser inner = {p->unit, function, p->scope};
  for (; parameters; parameters = parameters->next, function->arity++)
    function->last_parameter = declare(&inner, parameters);
  struct node *node = new_node(p, LAMBDA, line, parse_body(&inner, line, body));
  node->function = function;
  return node;
}

static struct node *parse_lambda(struct parser *p, int line, const struct form *rest) {
  return rest->kind == LIST_FORM ? parse_function(p, line, "lambda", rest->first, rest->next)
                                 : NULL;
}

static struct node *parse_define(struct parser *p, int line, const struct form *rest) {
  if (p->function || p->scope)
    unit_fail(p->unit, line, "define is for the top level; use let here");
  const struct form *name = rest->first ? rest->first : rest;
  expect_variable(p, name);
  if (name == rest && rest->next->next)
    return NULL;
  struct node *value = name == rest ? parse(p, rest->next)
                                    : parse_function(p, line, name->text, name->next, rest->next);
  struct node *node = new_node(p, DEFINE, line, value);
  node->form = name;
  return node;
}

static struct node *parse_set(struct parser *p, int line, const struct form *rest) {
  struct node *node = parse_variable(p, rest);
  node->kind = node->variable ? SET_LOCAL : SET_GLOBAL;
  node->line = line;
  node->first = parse(p, rest->next);
  if (node->variable)
    node->variable->assigned = true;
  return node;
}

static struct node *parse_let(struct parser *p, int line, const struct form *rest) {
  if (rest->kind != LIST_FORM)
    return NULL;
  struct parser inner = *p;
  struct node *first = NULL, **end = &first;
  for (const struct form *pair = rest->first; pair; pair = pair->next, end = &(*end)->next) {
    if (pair->kind != LIST_FORM || pair->length != 2)
      return NULL;
    *end = new_node(p, BIND, pair->line, parse(&inner, pair->first->next));
    (*end)->variable = declare(&inner, pair->first);
  }
  *end = parse_each(&inner, rest->next);
  return new_node(p, DO, line, first);
}

static struct node *parse_if(struct parser *p, int line, const struct form *rest) {
  struct node *test = parse_each(p, rest);
  if (!test->next->next)
    test->next->next = new_node(p, CONSTANT, line, NULL);
  return new_node(p, IF, line, test);
}

static struct node *parse_and(struct parser *p, int line, const struct form *rest) {
  return new_node(p, AND, line, parse_each(p, rest));
}

static struct node *parse_or(struct parser *p, int line, const struct form *rest) {
  return new_node(p, OR, line, parse_each(p, rest));
}

static struct node *parse_while(struct parser *p, int line, const struct form *rest) {
  struct node *test = parse(p, rest);
  test->next = parse_body(p, line, rest->next);
  return new_node(p, WHILE, line, test);
}

static struct node *parse_try(struct parser *p, int line, const struct form *rest) {
  struct node *body = parse(p, rest);
  const struct form *keyword = rest->next->first;
  if (is_name(keyword, "finally")) {
    body->next = parse_body(p, keyword->line, keyword->next);
    return new_node(p, FINALLY, line, body);
  }
  if (!is_name(keyword, "catch") || !keyword->next)
    return NULL;
  struct parser inner = *p;
  struct variable *thrown = declare(&inner, keyword->next);
  body->next = parse_body(&inner, keyword->line, keyword->next->next);
  struct node *node = new_node(p, CATCH, line, body);
  node->variable = thrown;
  return node;
}

static const struct syntax {
  const char *keyword;
  size_t fewest, most;
  struct node *(*parse)(struct parser *p, int line, const struct form *rest);
  const char *shape;
} syntaxes[] = {
    {"define", 2, SIZE_MAX, parse_define, "NAME VALUE) or (define (NAME PARAMETER...) BODY..."},
    {"lambda", 2, SIZE_MAX, parse_lambda, "(PARAMETER...) BODY..."},
    {"let", 2, SIZE_MAX, parse_let, "((NAME VALUE)...) BODY..."},
    {"set!", 2, 2, parse_set, "NAME VALUE"},
    {"do", 1, SIZE_MAX, parse_body, "STEP..."},
    {"if", 2, 3, parse_if, "TEST THEN [ELSE]"},
    {"and", 1, SIZE_MAX, parse_and, "OPERAND..."},
    {"or", 1, SIZE_MAX, parse_or, "OPERAND..."},
    {"while", 1, SIZE_MAX, parse_while, "TEST BODY..."},
    {"try", 2, 2, parse_try, "BODY (catch NAME STEP...)) or (try BODY (finally STEP...)"},
};

static const struct syntax *syntax_of(const struct form *name) {
  for (size_t i = 0; i < COUNT(syntaxes); i++)
    if (is_name(name, syntaxes[i].keyword))
      return &syntaxes[i];
  return NULL;
}

/* Expressions */

static struct node *parse_builtin(struct parser *p, const struct form *list,
                                  const struct builtin *builtin) {
  struct node *node = new_node(p, builtin->kind, list->line, parse_each(p, list->first->next));
  if (builtin->arity == ANY_NUMBER && builtin->kind == SUPPORT)
    node = new_node(p, SUPPORT, list->line, new_node(p, NEW_VECTOR, list->line, node->first));
  else if (builtin->arity != ANY_NUMBER && builtin->arity != node->count)
    unit_fail(p->unit, list->line, "wrong number of arguments: %s takes %d, and got %d",
              builtin->name, builtin->arity, node->count);
  node->builtin = builtin;
  return node;
}

static struct node *parse_list(struct parser *p, const struct form *list) {
  if (!list->first)
    unit_fail(p->unit, list->line, "() calls nothing");
  size_t count = list->length - 1;
  const struct syntax *syntax = syntax_of(list->first);
  if (syntax) {
    bool fits = syntax->fewest <= count && count <= syntax->most;
    struct node *node = fits ? syntax->parse(p, list->line, list->first->next) : NULL;
    if (!node)
      unit_fail(p->unit, list->line, "expected (%s %s)", syntax->keyword, syntax->shape);
    return node;
  }
  const struct builtin *builtin = builtin_of(list->first);
  if (builtin)
    return parse_builtin(p, list, builtin);
  if (count > MOST_VARIABLES)
    unit_fail(p->unit, list->line, "a call has more than %d arguments", MOST_VARIABLES);
  return new_node(p, CALL, list->line, parse_each(p, list->first));
}

static struct node *parse(struct parser *p, const struct form *form) {
  if (form->kind == LIST_FORM)
    return parse_list(p, form);
  const struct constant *constant = constant_of(form);
  if (form->kind == NAME_FORM && !constant)
    return parse_variable(p, form);
  struct node *node = new_node(p, form->kind == STRING_FORM ? TEXT : CONSTANT, form->line, NULL);
  node->bits = constant ? constant->bits : tagged(form->integer);
  node->form = form;
  return node;
}

struct node *parse_unit(struct unit *unit, const struct form *forms) {
  return parse_body(&(struct parser){.unit = unit}, 1, forms);
}
