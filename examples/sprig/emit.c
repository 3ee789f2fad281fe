/* What each kind of node means, as LLVM IR.
 *
 * A function of the language takes its closure and then its arguments, under `tailcc`, which can
 * make a tail call between any two functions. The caller checks the number of arguments. */
#include "emit.h"

#include <stdio.h>
#include <string.h>

#include "ir.h"
#include "tags.h"

enum { CODE_SLOT = 1, FIRST_CAPTURE = 2 };
enum { TAIL_CONVENTION = 18 }; /* `tailcc`, for which the C API has no name */

struct emitter {
  struct ir *ir;
  struct unit *unit;
  const struct function *function; /* null at the top level */
};

/* With `tail`, the node's value is the function's result. */
static LLVMValueRef emit(struct emitter *e, const struct node *node, bool tail);

/* Tags */

static LLVMValueRef constant(struct ir *ir, int64_t bits) {
  return from_bits(ir, word(ir, bits));
}

static LLVMValueRef masked_equals(struct ir *ir, LLVMValueRef value, int64_t mask, int64_t bits) {
  LLVMValueRef masked = LLVMBuildAnd(ir->builder, to_bits(ir, value), word(ir, mask), "");
  return LLVMBuildICmp(ir->builder, LLVMIntEQ, masked, word(ir, bits), "");
}

static void branch_on(struct ir *ir, LLVMValueRef value, LLVMBasicBlockRef if_true,
                      LLVMBasicBlockRef if_false) {
  LLVMBuildCondBr(ir->builder, masked_equals(ir, value, ~(NIL ^ FALSE), NIL), if_false, if_true);
}

/* An integer without its tag is four times the number. */
static LLVMValueRef untag(struct ir *ir, LLVMValueRef value) {
  require(ir, masked_equals(ir, value, TAG_MASK, INTEGER_TAG), "sprig_not_integer",
          ARGUMENTS(word(ir, ir->line), value));
  return LLVMBuildSub(ir->builder, to_bits(ir, value), word(ir, INTEGER_TAG), "");
}

static LLVMValueRef tag(struct ir *ir, LLVMValueRef times_four) {
  return from_bits(ir, LLVMBuildOr(ir->builder, times_four, word(ir, INTEGER_TAG), ""));
}

static LLVMValueRef emit_operator(struct emitter *e, const struct node *node) {
  struct ir *ir = e->ir;
  LLVMValueRef first = emit(e, node->first, false), second = emit(e, node->first->next, false);
  LLVMValueRef left = untag(ir, first), right = untag(ir, second);
  if (node->kind == COMPARISON) {
    LLVMValueRef holds = LLVMBuildICmp(ir->builder, node->builtin->predicate, left, right, "");
    return from_bits(ir, LLVMBuildSelect(ir->builder, holds, word(ir, TRUE), word(ir, FALSE), ""));
  }
  if (strcmp(node->builtin->name, "*") == 0)
    right = LLVMBuildAShr(ir->builder, right, word(ir, TAG_BITS), "");
  LLVMTypeRef parts[] = {ir->word, LLVMInt1TypeInContext(ir->context)};
  LLVMValueRef pair = call_named(ir, LLVMStructTypeInContext(ir->context, parts, 2, false),
                                 node->builtin->function, ARGUMENTS(left, right));
  LLVMValueRef overflows = LLVMBuildExtractValue(ir->builder, pair, 1, "");
  require(ir, LLVMBuildNot(ir->builder, overflows, ""), "sprig_overflow",
          ARGUMENTS(word(ir, ir->line)));
  return tag(ir, LLVMBuildExtractValue(ir->builder, pair, 0, ""));
}

/* Objects */

/* The vector may move while an element is computed. That is Stillpoint's concern. */
static LLVMValueRef emit_vector(struct emitter *e, const struct node *node) {
  LLVMValueRef vector = allocate(e->ir, 1 + node->count);
  LLVMBuildStore(e->ir->builder, constant(e->ir, header_of(VECTOR, node->count)), vector);
  int slot = 1;
  for (const struct node *child = node->first; child; child = child->next) {
    LLVMValueRef element = emit(e, child, false);
    LLVMBuildStore(e->ir->builder, element, field(e->ir, vector, slot++));
  }
  return vector;
}

/* Variables. A closure has copies of those that it captures, so one that is also assigned lives in
 * a box, an object of one slot, which the copies share. */

static bool is_boxed(const struct variable *variable) {
  return variable->captured && variable->assigned;
}

static LLVMValueRef bind_variable(struct ir *ir, struct variable *variable, LLVMValueRef value) {
  if (is_boxed(variable)) {
    LLVMValueRef box = allocate(ir, 1);
    LLVMBuildStore(ir->builder, value, box);
    value = box;
  }
  variable->slot = new_slot(ir, variable->name);
  LLVMBuildStore(ir->builder, value, variable->slot);
  return value;
}

/* Where this function has the variable's value, or its box. */
static LLVMValueRef home_of(struct emitter *e, const struct variable *variable) {
  if (!e->function || variable->owner == e->function)
    return variable->slot;
  int index = 0;
  while (e->function->captures[index] != variable)
    index++;
  return field(e->ir, LLVMGetParam(e->ir->function, 0), FIRST_CAPTURE + index);
}

static LLVMValueRef local_address(struct emitter *e, const struct variable *variable) {
  LLVMValueRef home = home_of(e, variable);
  return is_boxed(variable) ? load(e->ir, home) : home;
}

/* A prefix keeps the program's names apart from C's and LLVM's. */
static char *symbol(struct emitter *e, const char *prefix, const char *name) {
  char *text = unit_allocate(e->unit, strlen(prefix) + strlen(name) + 1);
  stpcpy(stpcpy(text, prefix), name);
  return text;
}

/* Each unit defines the globals that it names, weakly, so that all share the first definition. */
static LLVMValueRef global_address(struct emitter *e, const struct node *node) {
  struct ir *ir = e->ir;
  const char *name = symbol(e, "global.", node->form->text);
  LLVMValueRef global = LLVMGetNamedGlobal(ir->module, name);
  if (!global) {
    global = LLVMAddGlobal(ir->module, ir->value, name);
    LLVMSetInitializer(global, LLVMConstNull(ir->value));
    LLVMSetLinkage(global, LLVMWeakAnyLinkage);
  }
  if (node->kind != DEFINE)
    require(ir, LLVMBuildIsNotNull(ir->builder, load(ir, global), ""), "sprig_undefined",
            ARGUMENTS(word(ir, ir->line), bytes(ir, node->form->text, node->form->length)));
  return global;
}

static LLVMValueRef emit_assignment(struct emitter *e, const struct node *node) {
  LLVMValueRef value = emit(e, node->first, false);
  LLVMBuildStore(e->ir->builder, value,
                 node->variable ? local_address(e, node->variable) : global_address(e, node));
  return constant(e->ir, NIL);
}

/* Functions */

static LLVMTypeRef function_type(struct ir *ir, int arity) {
  LLVMTypeRef parameters[1 + MOST_VARIABLES];
  for (int i = 0; i <= arity; i++)
    parameters[i] = ir->value;
  return LLVMFunctionType(ir->value, parameters, 1 + arity, false);
}

static void check_stack(struct ir *ir) {
  LLVMValueRef here = call_named(ir, ir->pointer, "llvm.stacksave.p0", NULL, 0);
  LLVMValueRef lowest = support_variable(ir, ir->pointer, "sprig_stack_limit");
  require(ir, LLVMBuildICmp(ir->builder, LLVMIntUGT, here, lowest, ""), "sprig_too_deep",
          ARGUMENTS(word(ir, ir->line)));
}

static LLVMValueRef emit_function(struct emitter *outer, const struct node *node) {
  const struct function *function = node->function;
  struct ir ir = *outer->ir;
  struct emitter e = {&ir, outer->unit, function};
  begin_function(&ir, symbol(&e, "sprig.", function->name), function_type(&ir, function->arity));
  LLVMSetLinkage(ir.function, LLVMInternalLinkage);
  LLVMSetFunctionCallConv(ir.function, TAIL_CONVENTION);
  check_stack(&ir);
  struct variable *parameter = function->last_parameter;
  for (int i = function->arity; i > 0; i--, parameter = parameter->outer)
    bind_variable(&ir, parameter, LLVMGetParam(ir.function, i));
  LLVMBuildRet(ir.builder, emit(&e, node->first, true));
  end_function(&ir);
  return ir.function;
}

static LLVMValueRef emit_closure(struct emitter *e, const struct node *node) {
  struct ir *ir = e->ir;
  const struct function *function = node->function;
  LLVMValueRef code = emit_function(e, node);
  LLVMValueRef layout =
      support_variable(ir, LLVMInt32TypeInContext(ir->context), "sprig_closure_layout");
  LLVMValueRef closure = call_named(ir, ir->value, "sp_alloc_layout",
                                    ARGUMENTS(layout, word(ir, function->capture_count)));
  LLVMBuildStore(ir->builder, constant(ir, header_of(CLOSURE, function->arity)), closure);
  LLVMBuildStore(ir->builder, code, field(ir, closure, CODE_SLOT));
  for (int i = 0; i < function->capture_count; i++) {
    LLVMValueRef captured = load(ir, home_of(e, function->captures[i]));
    LLVMBuildStore(ir->builder, captured, field(ir, closure, FIRST_CAPTURE + i));
  }
  return closure;
}

/* One comparison of the header checks both the kind and the arity. */
static LLVMValueRef code_of(struct ir *ir, LLVMValueRef closure, int arity) {
  LLVMValueRef facts[] = {word(ir, ir->line), closure, word(ir, arity)};
  require(ir, masked_equals(ir, closure, 1, 0), "sprig_bad_call", facts, 3);
  require(ir, masked_equals(ir, load(ir, closure), -1, header_of(CLOSURE, arity)), "sprig_bad_call",
          facts, 3);
  return LLVMBuildLoad2(ir->builder, ir->pointer, field(ir, closure, CODE_SLOT), "code");
}

static void emit_children(struct emitter *e, const struct node *node, LLVMValueRef *values) {
  for (const struct node *child = node->first; child; child = child->next)
    *values++ = emit(e, child, false);
}

static LLVMValueRef emit_call(struct emitter *e, const struct node *node, bool tail) {
  struct ir *ir = e->ir;
  LLVMValueRef values[1 + MOST_VARIABLES] = {0};
  emit_children(e, node, values);
  int arity = node->count - 1;
  LLVMValueRef code = code_of(ir, values[0], arity);
  LLVMValueRef result = call(ir, function_type(ir, arity), code, values, node->count);
  LLVMSetInstructionCallConv(result, TAIL_CONVENTION);
  if (!tail)
    return result;
  LLVMSetTailCallKind(result, LLVMTailCallKindMustTail);
  LLVMBuildRet(ir->builder, result);
  continue_in(ir, new_block(ir, "unreached"));
  return LLVMGetPoison(ir->value);
}

/* A function of runtime/ takes the line, for its errors, and then the arguments. */
static LLVMValueRef emit_support(struct emitter *e, const struct node *node) {
  LLVMValueRef values[1 + MOST_VARIABLES] = {word(e->ir, node->line)};
  emit_children(e, node, values + 1);
  return call_named(e->ir, e->ir->value, node->builtin->function, values, 1 + node->count);
}

/* Control. Branches leave their value in a slot, which Stillpoint turns into phis. */

struct join {
  LLVMValueRef slot;
  LLVMBasicBlockRef block;
};

static struct join new_join(struct ir *ir) {
  return (struct join){new_slot(ir, "result"), new_block(ir, "join")};
}

static void jump(struct ir *ir, struct join join, LLVMValueRef value) {
  LLVMBuildStore(ir->builder, value, join.slot);
  LLVMBuildBr(ir->builder, join.block);
}

static LLVMValueRef joined(struct ir *ir, struct join join) {
  continue_in(ir, join.block);
  return load(ir, join.slot);
}

static LLVMValueRef emit_do(struct emitter *e, const struct node *node, bool tail) {
  LLVMValueRef last = NULL;
  for (const struct node *step = node->first; step; step = step->next)
    last = emit(e, step, tail && !step->next);
  return last ? last : constant(e->ir, NIL);
}

static LLVMValueRef emit_if(struct emitter *e, const struct node *node, bool tail) {
  struct ir *ir = e->ir;
  LLVMValueRef test = emit(e, node->first, false);
  LLVMBasicBlockRef then = new_block(ir, "then"), otherwise = new_block(ir, "else");
  struct join join = new_join(ir);
  branch_on(ir, test, then, otherwise);
  continue_in(ir, then);
  jump(ir, join, emit(e, node->first->next, tail));
  continue_in(ir, otherwise);
  jump(ir, join, emit(e, node->first->next->next, tail));
  return joined(ir, join);
}

static LLVMValueRef emit_and_or(struct emitter *e, const struct node *node, bool tail) {
  struct ir *ir = e->ir;
  struct join join = new_join(ir);
  const struct node *operand = node->first;
  for (; operand->next; operand = operand->next) {
    LLVMValueRef value = emit(e, operand, false);
    LLVMBuildStore(ir->builder, value, join.slot);
    LLVMBasicBlockRef next = new_block(ir, "next");
    if (node->kind == AND)
      branch_on(ir, value, next, join.block);
    else
      branch_on(ir, value, join.block, next);
    continue_in(ir, next);
  }
  jump(ir, join, emit(e, operand, tail));
  return joined(ir, join);
}

static LLVMValueRef emit_while(struct emitter *e, const struct node *node) {
  struct ir *ir = e->ir;
  LLVMBasicBlockRef test = new_block(ir, "while"), body = new_block(ir, "body");
  LLVMBasicBlockRef done = new_block(ir, "done");
  LLVMBuildBr(ir->builder, test);
  continue_in(ir, test);
  branch_on(ir, emit(e, node->first, false), body, done);
  continue_in(ir, body);
  emit(e, node->first->next, false);
  LLVMBuildBr(ir->builder, test);
  continue_in(ir, done);
  return constant(ir, NIL);
}

/* Exceptions. One is an object that holds the thrown value and its line. */

/* Emits `body`, whose value goes to the join. Continues where it throws, with the exception. */
static LLVMValueRef emit_guarded(struct emitter *e, const struct node *body, struct join join) {
  struct ir *ir = e->ir;
  LLVMBasicBlockRef outer = ir->landing_pad, own = new_block(ir, "landing");
  ir->landing_pad = own;
  jump(ir, join, emit(e, body, false));
  ir->landing_pad = outer;
  return land(ir, own);
}

static LLVMValueRef emit_catch(struct emitter *e, const struct node *node, bool tail) {
  struct join join = new_join(e->ir);
  LLVMValueRef exception = emit_guarded(e, node->first, join);
  bind_variable(e->ir, node->variable, load(e->ir, exception));
  jump(e->ir, join, emit(e, node->first->next, tail));
  return joined(e->ir, join);
}

/* Both ways out of the body share the clean-up, during which the exception may move. */
static LLVMValueRef emit_finally(struct emitter *e, const struct node *node) {
  struct ir *ir = e->ir;
  struct join join = new_join(ir);
  LLVMValueRef pending = new_slot(ir, "pending");
  LLVMBuildStore(ir->builder, LLVMConstNull(ir->value), pending);
  LLVMBuildStore(ir->builder, emit_guarded(e, node->first, join), pending);
  jump(ir, join, constant(ir, NIL));
  LLVMValueRef result = joined(ir, join), exception = load(ir, pending);
  emit(e, node->first->next, false);
  require(ir, LLVMBuildIsNull(ir->builder, exception, ""), "sprig_raise", &exception, 1);
  return result;
}

/* Nodes */

static LLVMValueRef emit_kind(struct emitter *e, const struct node *node, bool tail) {
  struct ir *ir = e->ir;
  switch (node->kind) {
  case CONSTANT:
    return constant(ir, node->bits);
  case TEXT:
    return call_named(ir, ir->value, "sprig_text",
                      ARGUMENTS(bytes(ir, node->form->text, node->form->length),
                                word(ir, (int64_t)node->form->length)));
  case LOCAL:
    return load(ir, local_address(e, node->variable));
  case GLOBAL:
    return load(ir, global_address(e, node));
  case SET_LOCAL:
  case SET_GLOBAL:
  case DEFINE:
    return emit_assignment(e, node);
  case BIND:
    return bind_variable(ir, node->variable, emit(e, node->first, false));
  case DO:
    return emit_do(e, node, tail);
  case IF:
    return emit_if(e, node, tail);
  case AND:
  case OR:
    return emit_and_or(e, node, tail);
  case WHILE:
    return emit_while(e, node);
  case CATCH:
    return emit_catch(e, node, tail);
  case FINALLY:
    return emit_finally(e, node);
  case LAMBDA:
    return emit_closure(e, node);
  case CALL:
    return emit_call(e, node, tail);
  case ARITHMETIC:
  case COMPARISON:
    return emit_operator(e, node);
  case SUPPORT:
    return emit_support(e, node);
  case NEW_VECTOR:
    return emit_vector(e, node);
  }
  __builtin_unreachable();
}

static LLVMValueRef emit(struct emitter *e, const struct node *node, bool tail) {
  int outer_line = e->ir->line;
  set_line(e->ir, node->line);
  LLVMValueRef value = emit_kind(e, node, tail);
  set_line(e->ir, outer_line);
  return value;
}

LLVMModuleRef emit_unit(struct unit *unit, const struct node *tree, struct emit_options options) {
  struct ir ir = begin_module(unit->file, options.debug);
  struct emitter e = {.ir = &ir, .unit = unit};
  LLVMTypeRef status = LLVMInt32TypeInContext(ir.context);
  LLVMTypeRef nothing = LLVMVoidTypeInContext(ir.context);
  begin_function(&ir, options.entry, LLVMFunctionType(status, NULL, 0, false));

  struct join join = new_join(&ir);
  LLVMValueRef exception = emit_guarded(&e, tree, join);
  call_named(&ir, nothing, "sprig_report",
             ARGUMENTS(bytes(&ir, unit->file, strlen(unit->file)), exception));
  LLVMBuildRet(ir.builder, LLVMConstInt(status, 1, false));

  LLVMValueRef value = joined(&ir, join);
  if (options.echo)
    call_named(&ir, nothing, "sprig_echo", &value, 1);
  LLVMBuildRet(ir.builder, LLVMConstInt(status, 0, false));
  end_function(&ir);
  return end_module(&ir);
}
