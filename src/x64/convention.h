/* How LLVM divides a value among the registers of x86-64, and in which it returns a result. The
 * native back end must do the same, and the rewriter must foresee what LLVM will do. */
#ifndef STILLPOINT_X64_CONVENTION_H
#define STILLPOINT_X64_CONVENTION_H

#include "src/ir/calls.h"
#include "src/ir/types.h"

/* Whether a vector goes in vector registers of so many bits as it lies in memory. Any other goes
 * lane by lane, as that many scalars would. */
bool travels_whole(const struct module *module, LLVMTypeRef vector, unsigned register_bits);

enum result_bank { RESULT_GENERAL, RESULT_VECTOR, RESULT_X87, RESULT_BANKS };

struct result_registers {
  unsigned convention;
  unsigned taken[RESULT_BANKS];
  bool has_run_out;
};

/* Takes the next register for a scalar, or for a vector that travels whole. */
enum result_bank take_result_register(struct result_registers *registers, LLVMTypeRef type);

/* If not, the whole result goes through a hidden pointer. */
bool are_enough(const struct result_registers *registers);

/* Whether a callee of this convention keeps registers that one of C's may destroy. */
static inline bool preserves_more(unsigned convention) {
  return convention == LLVMColdCallConv || convention == LLVMPreserveMostCallConv ||
         convention == LLVMPreserveAllCallConv;
}

static inline unsigned rounded_lane_count(LLVMTypeRef type) {
  unsigned lanes = lane_count(type);
  while (!is_power_of_two(lanes))
    lanes++;
  return lanes;
}

#endif
