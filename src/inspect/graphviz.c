#include "src/inspect/graphviz.h"

#include "src/ir/calls.h"
#include "src/ir/liveness.h"
#include "src/ir/text.h"
#include "src/ir/types.h"

#include <string.h>

enum { WIDEST_LINE = 140 };

struct drawing {
  struct module *module;
  const struct bases *bases;
  struct liveness liveness;
  value_array *live; /* by safepoint */
  struct bytes *out;
};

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
  put_text(out, "%s", prefix);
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

static void note_live(struct drawing *drawing, LLVMValueRef value) {
  if (!is_traced(LLVMTypeOf(value)) || !can_move(drawing->bases, value))
    return;
  const uint32_t *before = drawing->liveness.safepoints_before;
  const live_range_array *ranges = live_ranges_of(&drawing->liveness, value, NULL);
  EACH (range, *ranges)
    for (uint32_t i = before[range->from]; range->from < range->to && i < before[range->to]; i++)
      PUSH(&drawing->module->scratch, drawing->live[i], value);
}

static void draw_live(const struct drawing *drawing, const value_array *live) {
  put_text(drawing->out, "<br align=\"left\"/><b>safepoint; live:%s",
           live->count ? "" : " nothing");
  EACH (value, *live) {
    put_name(drawing->out, " %", *value);
    LLVMValueRef base = base_of(drawing->bases, *value);
    if (base == *value)
      continue;
    put_name(drawing->out, " (from %", base);
    put_text(drawing->out, ")");
  }
  put_text(drawing->out, "</b><br align=\"left\"/>");
}

static void draw_instruction(const struct drawing *drawing, LLVMValueRef instruction,
                             const struct text_line *line) {
  uint32_t position = table_get_index(&drawing->liveness.positions, instruction);
  bool stops = position != NONE && is_safepoint(drawing->module, instruction);
  size_t length = MIN((size_t)(line->end - line->start), WIDEST_LINE);
  const char *metadata = memmem(line->start, length, ", !", strlen(", !"));
  put_text(drawing->out, "    <tr><td align=\"left\"%s>", stops ? " bgcolor=\"#ffe9b3\"" : "");
  put_escaped(drawing->out, line->start, metadata ? (size_t)(metadata - line->start) : length);
  if (stops)
    draw_live(drawing, &drawing->live[drawing->liveness.safepoints_before[position]]);
  put_text(drawing->out, "</td></tr>\n");
}

void draw_function(struct module *module, const struct flow *flow, const struct bases *bases,
                   struct bytes *out) {
  LLVMValueRef function = LLVMGetBasicBlockParent(flow->blocks[0]);
  name_everything(module, function);
  struct drawing drawing = {module, bases, liveness_of(module, flow, is_safepoint), .out = out};
  drawing.live = NEW(&module->scratch, value_array, drawing.liveness.safepoints.count);
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    note_live(&drawing, LLVMGetParam(function, i));
  EACH (instruction, drawing.liveness.instructions)
    note_live(&drawing, *instruction);

  /* Printing one instruction costs as much as printing its function. */
  const char *text = adopt_message(module, LLVMPrintValueToString(function));
  const struct text_line *line = find_bodies(module, text, strlen(text)).at[0].at;
  put_text(out,
           "digraph {\n  labelloc=t; fontname=monospace; node [shape=plain fontname=monospace];\n");
  put_name(out, "  label=<@", function);
  put_text(out, ">;\n");
  EACH_BLOCK (block, function) {
    uint32_t number = block_number(flow, block);
    put_text(out, "  b%u [label=<<table cellborder=\"0\" cellspacing=\"0\">\n", number);
    put_name(out, "    <tr><td align=\"left\" bgcolor=\"#dddddd\">", LLVMBasicBlockAsValue(block));
    put_text(out, ":</td></tr>\n");
    EACH_INSTRUCTION (instruction, block)
      draw_instruction(&drawing, instruction, ++line);
    put_text(out, "  </table>>];\n");
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
      put_text(out, "  b%u -> b%u%s;\n", number, block_number(flow, LLVMGetSuccessor(last, i)),
               i && LLVMIsAInvokeInst(last) ? " [style=dashed]" : "");
  }
  put_text(out, "}\n");
}
