/* The rewriter's steps, in order. */
#include "abi/unit.h"
#include "src/explicit/explicit.h"
#include "src/ir/observe.h"

#include <string.h>

static void find_stack_roots(struct rewriting *state) {
  struct module *module = state->module;
  EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(state->function)) {
    if (known_callee(module, instruction) == KNOWN_RUN_LIST) {
      PUSH(&module->scratch, state->stack_roots,
           {LLVMGetOperand(instruction, 0), {EXTRA_RUN_LIST}});
      LLVMInstructionEraseFromParent(instruction);
    } else if (LLVMIsAAllocaInst(instruction) && has_place_in_frame(instruction) &&
               holds_references(module, LLVMGetAllocatedType(instruction))) {
      run_array runs = runs_of(module, target_of(module, instruction).type, 1), lasting = {0};
      EACH (run, runs)
        PUSH(&module->arena, lasting, *run);
      LLVMSetAlignment(instruction, MAX(LLVMGetAlignment(instruction), 4));
      PUSH(&module->scratch, state->stack_roots, {instruction, {EXTRA_RUNS, lasting}});
    }
  }
}

static void print_live(const struct rewriting *state) {
  struct module *module = state->module;
  put_text(&module->notes, "safepoints in @%s:\n", name_of(state->function));
  for (uint32_t i = 0; i < state->liveness.safepoints.count; i++) {
    LLVMValueRef call = state->liveness.instructions.at[state->liveness.safepoints.at[i]];
    put_text(&module->notes, "  call of %s, live:", spelling_of(module, LLVMGetCalledValue(call)));
    EACH (live, state->safepoints[i].live)
      put_text(&module->notes, " %s", spelling_of(module, state->tracked.at[live->tracked].value));
    put_text(&module->notes, "\n");
  }
}

static void rewrite_function(struct module *module, LLVMValueRef function,
                             statepoint_notes *notes) {
  struct rewriting state = {
      .module = module, .function = function, .notes = notes, .numbers.arena = &module->scratch};
  prepare_function(module, function);
  strip_body(module, function);
  separate_landing_pads(module, function);
  split_barriers(module, function);
  define_references(module, function);
  anchor_frame(module, function);
  repair_calls(module, function, !writes_explicit_ir(module));
  find_stack_roots(&state);
  after_pass(module, PASS_LOWER, function);
  state.bases = finish_function(module, function, &state.flow);
  if (module->error_count)
    return;
  hide_stack_objects(module, function);
  /* The fast paths come last, since the checks need to see allocations and casts as they were. */
  if (expand_fast_paths(module, function)) {
    erase_unused_bases(module, &state.bases);
    state.flow = flow_of(module, function);
    state.bases = find_bases(module, &state.flow);
  }
  state.liveness = liveness_of(module, &state.flow, may_move_objects);
  plan_relocations(&state);
  if (module->options->print_live)
    print_live(&state);
  relocate(&state);
  erase_unused_bases(module, &state.bases);
  after_pass(module, PASS_RELOCATE, function);
}

/* The unit's note names the bounds of two sections, which must exist even when they are empty. */
static void add_unit(struct module *module) {
  static const char sections[] =
      ".pushsection " SP_MAP_SECTION ",\"aR\",%progbits,unique,1000000\n.popsection\n"
      ".pushsection " SP_GLOBALS_SECTION
      ",\"awR\",%progbits,unique,1000001\n.balign 8\n.popsection\n";
  describe_unit(module);
  LLVMAppendModuleInlineAsm(module->ir, sections, strlen(sections));
}

void make_explicit(struct module *module, statepoint_notes *notes) {
  EACH_FUNCTION (function, module) {
    if (module->is_managed && is_managed(function) && !LLVMIsDeclaration(function))
      rewrite_function(module, function, notes);
    repair_tail_calls(module, function);
    arena_reset(&module->scratch);
  }
  if (!module->is_managed)
    return;
  stop_if_reported(module);
  for (LLVMValueRef function = LLVMGetFirstFunction(module->ir), next; function; function = next) {
    next = LLVMGetNextFunction(function);
    enum known known = known_function(module, function);
    if (known >= KNOWN_BARRIER && known <= KNOWN_GC_INTTOPTR && !LLVMGetFirstUse(function))
      LLVMDeleteFunction(function);
    else if (!LLVMGetIntrinsicID(function) && (is_managed(function) || !LLVMGetGC(function)))
      strip_function(function);
  }
  module->known_functions = module->markers = (struct table){.arena = &module->arena};
  if (uses_builtin_collector(module) || !writes_explicit_ir(module))
    add_unit(module);
  if (module->options->check)
    report_invalid_ir(module, "internal fault: the rewritten module");
  stop_if_reported(module);
}
