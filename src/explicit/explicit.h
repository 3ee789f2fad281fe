/* The rewriter: spells out each safepoint as gc.statepoint, gc.result and gc.relocate, in a form
 * that LLVM's code generator compiles rightly. rewrite.c has the order of its steps. */
#ifndef STILLPOINT_EXPLICIT_EXPLICIT_H
#define STILLPOINT_EXPLICIT_EXPLICIT_H

#include "src/ir/call_builder.h"
#include "src/ir/liveness.h"
#include "src/passes/passes.h"
#include "src/x64/convention.h"

/* What version 3 maps cannot say travels to our own maps as extra deopt values. */
struct extra {
  enum { EXTRA_RUNS, EXTRA_RUN_LIST, EXTRA_PINNED } kind;
  run_array runs; /* from the address that is the value */
};

/* A statepoint's ID is then its number among these. */
struct statepoint_note {
  uint64_t id; /* the real one */
  uint32_t own_deopt_count;
  ARRAY(struct extra) extras;
};
typedef ARRAY(struct statepoint_note) statepoint_notes;

/* Requires: `module_configure`. LLVM's code generator replaces the data layout, and keeps 32-bit
 * pointers only in the space that C uses for them. So this moves address space 2 there. */
void move_compressed_space(struct module *module);

/* Requires: `prepare_module`. With `notes`, the result is for our maps; without, for stock LLVM. */
void make_explicit(struct module *module, statepoint_notes *notes);

/* Ensures: each invoke that is a safepoint has a landing pad to itself, without phis. */
void separate_landing_pads(struct module *module, LLVMValueRef function);

/* Ensures: no reference is undefined, in any lane, since the collector would look at it, and no
 * constant is compressed or decompressed. */
void define_references(struct module *module, LLVMValueRef function);

/* Ensures: LLVM cannot see that a reference leads to the stack. It would then list the object as a
 * slot that holds a root. */
void hide_stack_objects(struct module *module, LLVMValueRef function);

/* Ensures: no barrier is for a vector. */
void split_barriers(struct module *module, LLVMValueRef function);

/* Ensures: each call has a form that behaves the same inside a statepoint. */
void repair_calls(struct module *module, LLVMValueRef function, bool for_our_code_generator);

/* Ensures: no function or call has a convention under which LLVM's callee overwrites its result. */
void repair_cold_results(struct module *module);

/* Whether the caller's frame is still there while the callee runs. */
bool keeps_frame(struct module *module, LLVMValueRef call);

/* For tailcc and swifttailcc. Ensures: a walk finds the frame whatever tail calls a callee makes.
 */
void anchor_frame(struct module *module, LLVMValueRef function);
/* Ensures: tail calls under those conventions pass all their arguments. */
void repair_tail_calls(struct module *module, LLVMValueRef function);

/* Ensures: the built-in collector's fast paths are ordinary IR. Returns whether there were any. */
bool expand_fast_paths(struct module *module, LLVMValueRef function);

/* Ensures: no attribute or metadata claims what relocation makes false. */
void strip_function(LLVMValueRef function);
void strip_body(struct module *module, LLVMValueRef function);

struct debug_record {
  LLVMMetadataRef variable, expression, position;
};

/* A value that is live at some safepoint. */
struct tracked {
  LLVMValueRef value;
  uint32_t base;        /* its own number if it is one */
  LLVMValueRef current; /* while rewriting: the latest relocation */
  index_array across;   /* positions at which it is needed although nothing uses it later */
  uint32_t list_index;  /* in the gc-live bundle that is being built */
  ARRAY(struct debug_record) debug_records;
};

struct live_value {
  uint32_t tracked;
  bool after_unwinding;
};

struct stack_root {
  LLVMValueRef alloca;
  struct extra extra;
};
typedef ARRAY(struct stack_root) stack_root_array;

struct safepoint {
  ARRAY(struct live_value) live;
  index_array pinned;     /* tracked values */
  stack_root_array slots; /* for a call that returns twice */
};

/* Another value for a tracked one. */
struct redefinition {
  uint32_t tracked;
  LLVMValueRef value;
  bool is_phi;
};
typedef ARRAY(struct redefinition) redefinition_array;

struct rewriting {
  struct module *module;
  LLVMValueRef function;
  statepoint_notes *notes;
  struct flow flow;
  struct bases bases;
  struct liveness liveness;
  ARRAY(struct tracked) tracked;
  struct table numbers;         /* of the tracked values */
  struct safepoint *safepoints; /* as `liveness` numbers them */
  redefinition_array *at_start; /* by block */
  ARRAY(LLVMUseRef) * phi_uses; /* of tracked values, by the block that they come from */
  redefinition_array undo;      /* the earlier values, back up the dominator tree */
  index_array to_describe;      /* relocated values that debug records have yet to follow */
  stack_root_array stack_roots;
  stack_root_array pad_slots[2]; /* for full and compressed references; all invokes share them */
  value_array replaced; /* erased at the end, so that no address in a table is used again */
};

/* Ensures: each safepoint has its live values, and each block a phi for those whose relocations
 * meet there. Cheap derived pointers are instead computed again where they are used. */
void plan_relocations(struct rewriting *state);

/* Ensures: each use has the latest relocation. */
void relocate(struct rewriting *state);

/* Replaces a call by its statepoint, and calls `redefine` with each new value. That holds from here
 * on, or from the start of the given successor. */
void build_safepoint(struct rewriting *state, LLVMValueRef call, struct safepoint *safepoint);
void redefine(struct rewriting *state, uint32_t tracked, LLVMValueRef value,
              LLVMBasicBlockRef from_start_of);

/* Passing values through stack slots, where LLVM offers no relocates. */
struct spilled {
  stack_root_array slots;
  value_array offsets;
  bool is_all; /* or only what is needed after unwinding */
};
void add_slots_for_second_return(struct rewriting *state, struct safepoint *safepoint);
struct spilled spill(struct rewriting *state, const struct safepoint *safepoint,
                     bool returns_twice);
void reload(struct rewriting *state, const struct safepoint *safepoint, struct spilled spilled,
            LLVMBasicBlockRef from_start_of);

/* examples.c. How wide LLVM takes the function's vector registers to be. */
unsigned vector_register_bits(struct module *module, LLVMValueRef function);

/* For a call on x86-64 whose callee removes its arguments from the stack: whether LLVM's caller
 * expects as much to be removed as its callee does. `answers` spares repeated questions. */
bool caller_and_callee_agree(struct module *module, LLVMValueRef call, struct table *answers);

/* Copies the attributes of a function that decide where arguments travel. */
void copy_cpu(struct module *module, LLVMValueRef to, LLVMValueRef from);

#endif
