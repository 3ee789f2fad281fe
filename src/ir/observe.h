/* What --print-after and --time-passes see of a compilation. A pass's time is that since the pass
 * before it ended, so each has only its end marked. */
#ifndef STILLPOINT_IR_OBSERVE_H
#define STILLPOINT_IR_OBSERVE_H

#include "src/ir/module.h"

/* Refuses an unknown name, and starts the clock. */
void begin_observing(struct module *module);

/* Returns whether the caller should now add the function to the notes, under the heading that this
 * has put there. A null function stands for the whole module. */
bool observe_pass(struct module *module, enum pass pass, LLVMValueRef function);

/* The same for a pass that leaves LLVM IR, which this prints. */
void observe_ir(struct module *module, enum pass pass, LLVMValueRef function);

static inline bool observes_passes(const struct module *module) {
  return module->options->time_passes || module->options->print_after;
}

static inline void after_pass(struct module *module, enum pass pass, LLVMValueRef function) {
  if (observes_passes(module))
    observe_ir(module, pass, function);
}

/* Adds the table of times to the notes. */
void end_observing(struct module *module);

/* Whether the options ask to see this function. */
bool is_shown(const struct module *module, LLVMValueRef function);

#endif
