/* Where the System V convention puts arguments and results. LLVM's types have already been through
 * a front end's classification, so what remains is how LLVM itself places each scalar and vector.
 */
#ifndef STILLPOINT_X64_ABI_H
#define STILLPOINT_X64_ABI_H

#include "src/x64/convention.h"
#include "src/x64/selector.h"

enum { GENERAL_ARGUMENTS = 6, VECTOR_ARGUMENTS = 8, ON_STACK = 0xfe, ON_X87 = 0xff };

extern const uint8_t general_arguments[GENERAL_ARGUMENTS];

/* What travels in one register or one place on the stack. */
struct piece {
  mir_id value;
  struct part part; /* on the stack, its offset is from the first argument there */
  uint8_t place;    /* a register, ON_STACK or ON_X87 */
  LLVMTypeRef type; /* of the scalar or whole vector, whose parts are consecutive pieces */
};

struct placement {
  ARRAY(struct piece) pieces;
  unsigned general, vector; /* the registers that arguments have taken */
  bool uses_x87;
  uint32_t stack_size, stack_alignment;
  bool is_variadic; /* then no vector travels in 32 bytes of register */
};

/* Adds the pieces of one more argument, with no values yet. */
void place_argument(struct selector *selector, struct placement *placement, LLVMTypeRef type);

/* What an argument's attributes ask for. `holder` is a function or a call. */
enum passing { AS_ITS_TYPE, IN_MEMORY, AS_STATIC_CHAIN };
enum passing passing_of(struct selector *selector, LLVMValueRef holder, unsigned argument,
                        LLVMTypeRef type);
void place_as(struct selector *selector, struct placement *placement, LLVMTypeRef type,
              enum passing passing);

/* The parts of an argument or result, extended if its attributes say so. */
const mir_id *passed_parts(struct selector *selector, LLVMValueRef holder, LLVMAttributeIndex index,
                           LLVMValueRef value);

/* Makes room for a byval argument, and returns its offset. */
uint32_t place_memory(struct selector *selector, struct placement *placement, LLVMValueRef holder,
                      unsigned argument);

/* Fails if the result does not fit in registers, and so is returned through a hidden pointer. */
bool place_result(struct selector *selector, struct placement *placement, LLVMTypeRef type,
                  unsigned convention);

/* Between a value's parts and its pieces. They differ where a vector that is kept in lanes travels
 * packed. Both return the piece after the last. */
struct piece *parts_to_pieces(struct selector *selector, LLVMTypeRef type, const mir_id *parts,
                              struct piece *pieces);
const struct piece *pieces_to_parts(struct selector *selector, LLVMTypeRef type,
                                    const struct piece *pieces, mir_id *parts);

/* Refuses a convention other than C's, which several others amount to here. */
void check_convention(struct selector *selector, unsigned convention, bool is_definition);

/* How much of the stack a callee removes: an odd number of words under tailcc, unless it is
 * variadic, and else none. */
uint32_t popped_size(struct selector *selector, unsigned convention,
                     const struct placement *placement);

#endif
