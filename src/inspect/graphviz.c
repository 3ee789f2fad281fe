#include "src/inspect/graphviz.h"

#include "src/ir/calls.h"
#include "src/ir/liveness.h"
#include "src/ir/text.h"
#include "src/ir/types.h"

#include <string.h>

enum { WIDEST_LINE = 140 };

/* Graphviz reads a label between angle brackets as XML, and also expands backslashes in it. Other
 * odd bytes are spelt as in IR. */
static void put_escaped(struct bytes *out, const char *text, size_t length) {
  for (const unsigned char *at = (const unsigned char *)text; length--; at++)
    if (*at < ' ' || *at > '~')
      put_text(out, "\\\\%02X", *at);
    else if (*at == '\\')
      put_text(out, "\\\\");
    else if (strchr("&<>\"[]", *at))
      put_text(out, "&#%d;", *at);
    else
      put_byte(out, *at);
}

static void put_name(struct bytes *out, const char *prefix, LLVMValueRef value) {
  put_bytes(out, prefix, strlen(prefix));
  put_escaped(out, name_of(value), strlen(name_of(value)));
}

static void name_if_unnamed(struct module *module, LLVMValueRef value, uint32_t *count) {
  if (*name_of(value) || LLVMTypeOf(value) == module->nothing)
    return;
  const char *name = arena_format(&module->scratch, "v%u", (*count)++);
  LLVMSetValueName2(value, name, strlen(name));
}

/* LLVM's numbers for unnamed values cannot be asked for. */
static void name_everything(struct module *module, LLVMValueRef function) {
  uint32_t count = 0;
  LLVMContextSetDiscardValueNames(module->context, false);
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    name_if_unnamed(module, LLVMGetParam(function, i), &count);
  EACH_BLOCK (block, function) {
    name_if_unnamed(module, LLVMBasicBlockAsValue(block), &count);
    EACH_INSTRUCTION (instruction, block)
      name_if_unnamed(module, instruction, &count);
  }
}

static void note_live(struct liveness *liveness, const struct bases *bases, LLVMValueRef value,
                      struct bytes *lists) {
  if (!is_traced(LLVMTypeOf(value)) || !can_move(bases, value))
    return;
  const uint32_t *before = liveness->safepoints_before;
  const live_range_array *ranges = live_ranges_of(liveness, value, NULL);
  LLVMValueRef base = base_of(bases, value);
  EACH (range, *ranges)
    for (uint32_t i = before[range->from]; range->from < range->to && i < before[range->to]; i++) {
      put_name(&lists[i], " %", value);
      if (base != value) {
        put_name(&lists[i], " (from %", base);
        put_byte(&lists[i], ')');
      }
    }
}

void note_safepoints(struct module *module, const struct flow *flow, const struct bases *bases,
                     struct table *live) {
  LLVMValueRef function = LLVMGetBasicBlockParent(flow->blocks[0]);
  name_everything(module, function);
  table_add(live, function);
  struct liveness liveness = liveness_of(module, flow, is_safepoint);
  struct bytes *lists = NEW(&module->arena, struct bytes, liveness.safepoints.count);
  for (uint32_t i = 0; i < liveness.safepoints.count; i++) {
    lists[i].arena = &module->arena;
    table_set(live, liveness.instructions.at[liveness.safepoints.at[i]], &lists[i]);
  }
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    note_live(&liveness, bases, LLVMGetParam(function, i), lists);
  EACH (instruction, liveness.instructions)
    note_live(&liveness, bases, *instruction, lists);
}

static void draw_instruction(const struct text_line *line, const struct bytes *list,
                             struct bytes *out) {
  size_t length = MIN((size_t)(line->end - line->start), WIDEST_LINE);
  const char *metadata = memmem(line->start, length, ", !", strlen(", !"));
  put_text(out, "    <tr><td align=\"left\"%s>", list ? " bgcolor=\"#ffe9b3\"" : "");
  put_escaped(out, line->start, metadata ? (size_t)(metadata - line->start) : length);
  if (list) {
    put_text(out, "<br align=\"left\"/><b>safepoint; live:%s", list->count ? "" : " nothing");
    put_bytes(out, list->at, list->count);
    put_text(out, "</b><br align=\"left\"/>");
  }
  put_text(out, "</td></tr>\n");
}

static void draw_function(struct module *module, LLVMValueRef function,
                          const struct text_line *line, const struct table *live,
                          struct bytes *out) {
  struct flow flow = flow_of(module, function);
  put_text(out,
           "digraph {\n  labelloc=t; fontname=monospace; node [shape=plain fontname=monospace];\n");
  put_name(out, "  label=<@", function);
  put_text(out, ">;\n");
  EACH_BLOCK (block, function) {
    uint32_t number = block_number(&flow, block);
    put_text(out, "  b%u [label=<<table cellborder=\"0\" cellspacing=\"0\">\n", number);
    put_name(out, "    <tr><td align=\"left\" bgcolor=\"#dddddd\">", LLVMBasicBlockAsValue(block));
    put_text(out, ":</td></tr>\n");
    EACH_INSTRUCTION (instruction, block)
      draw_instruction(++line, table_get(live, instruction), out);
    put_text(out, "  </table>>];\n");
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
      put_text(out, "  b%u -> b%u%s;\n", number, block_number(&flow, LLVMGetSuccessor(last, i)),
               i && LLVMIsAInvokeInst(last) ? " [style=dashed]" : "");
  }
  put_text(out, "}\n");
}

/* Printing an instruction or a function costs in proportion to the whole module. */
void draw_functions(struct module *module, const struct table *live, struct bytes *out) {
  const char *text = adopt_message(module, LLVMPrintModuleToString(module->ir));
  const line_array *body = find_bodies(module, text, strlen(text)).at;
  EACH_FUNCTION (function, module) {
    if (table_get(live, function))
      draw_function(module, function, body->at, live, out);
    body += !LLVMIsDeclaration(function);
  }
}
