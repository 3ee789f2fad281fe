/* Cuts a counted loop into strips, so that it polls once a strip and not once a turn:
 *
 *   strip:   end = the counter's value after STRIP_TURNS turns, or the bound if that comes first
 *   header:  ...
 *   latch:   if (next != end) goto header
 *   check:   if (next == bound) goto exit
 *   again:   poll; goto strip */
#include "src/passes/passes.h"

static LLVMValueRef incoming(LLVMValueRef phi, LLVMBasicBlockRef block) {
  return LLVMGetIncomingValue(phi, LLVMGetIncomingBlock(phi, 1) == block);
}

static void redirect_edge(struct module *module, LLVMBasicBlockRef target, LLVMBasicBlockRef from,
                          LLVMBasicBlockRef new_from) {
  struct table sources = {.arena = &module->scratch};
  table_set(&sources, from, new_from);
  redirect_phis(module, target, &sources);
}

/* The distance is a whole number of steps, from 1 to STRIP_TURNS, exactly if a step less has no
 * bits outside the mask. That holds however the counter wraps. */
static LLVMValueRef build_end(struct module *module, LLVMValueRef counter, LLVMValueRef bound,
                              int64_t step) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(counter);
  int64_t stride = step > 0 ? step : -step;
  LLVMValueRef distance = step > 0 ? LLVMBuildSub(builder, bound, counter, "")
                                   : LLVMBuildSub(builder, counter, bound, "");
  LLVMValueRef excess = LLVMBuildAnd(
      builder, LLVMBuildAdd(builder, distance, constant_like(module, type, -stride), ""),
      constant_like(module, type, ~((STRIP_TURNS - 1) * stride)), "");
  return LLVMBuildSelect(
      builder, LLVMBuildIsNull(builder, excess, ""), bound,
      LLVMBuildAdd(builder, counter, constant_like(module, type, STRIP_TURNS * step), ""), "");
}

void cut_into_strips(struct module *module, LLVMValueRef branch, unsigned back, int64_t step) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef test = LLVMGetCondition(branch), next = LLVMGetOperand(test, 0),
               bound = LLVMGetOperand(test, 1), counter = LLVMGetOperand(next, 0), first = NULL;
  LLVMBasicBlockRef latch = LLVMGetInstructionParent(branch),
                    header = LLVMGetSuccessor(branch, back), exit = LLVMGetSuccessor(branch, !back),
                    entry =
                        LLVMGetIncomingBlock(counter, LLVMGetIncomingBlock(counter, 0) == latch);
  LLVMBasicBlockRef strip = LLVMInsertBasicBlockInContext(module->context, header, ""),
                    check = LLVMInsertBasicBlockInContext(module->context, exit, ""),
                    again = LLVMInsertBasicBlockInContext(module->context, exit, "");

  build_before(module, branch);
  LLVMPositionBuilderAtEnd(builder, strip);
  EACH_PHI (phi, header) {
    LLVMValueRef outer = LLVMBuildPhi(builder, LLVMTypeOf(phi), "");
    LLVMAddIncoming(outer, (LLVMValueRef[]){incoming(phi, entry), incoming(phi, latch)},
                    (LLVMBasicBlockRef[]){entry, again}, 2);
    LLVMSetOperand(phi, LLVMGetIncomingBlock(phi, 1) == entry, outer);
    first = phi == counter ? outer : first;
  }
  LLVMValueRef end = build_end(module, first, bound, step);
  LLVMBuildBr(builder, header);
  LLVMValueRef way_in = LLVMGetBasicBlockTerminator(entry);
  LLVMSetSuccessor(way_in, LLVMGetSuccessor(way_in, 0) != header, strip);

  LLVMPositionBuilderAtEnd(builder, check);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, next, bound, ""), exit, again);
  LLVMPositionBuilderAtEnd(builder, again);
  build_marker(module, KNOWN_POLL, module->nothing, NULL, 0);
  LLVMBuildBr(builder, strip);

  LLVMSetOperand(test, 1, end);
  LLVMSetSuccessor(branch, !back, check);
  redirect_edge(module, header, entry, strip);
  redirect_edge(module, exit, latch, check);
}
