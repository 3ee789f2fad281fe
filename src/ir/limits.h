/* Refuses input that would exhaust the stack, or take time out of all proportion to its size. */
#ifndef STILLPOINT_IR_LIMITS_H
#define STILLPOINT_IR_LIMITS_H

#include "src/ir/module.h"

/* Of `module->text`, before LLVM parses it. */
void check_nesting(struct module *module);

/* Of an instruction's result and operands, before a back end takes them apart. */
void check_value_sizes(struct module *module, LLVMValueRef instruction);

#endif
