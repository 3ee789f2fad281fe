/* The passes over LLVM IR that make a managed function safe for a moving collector. pipeline.c has
 * their order. Each takes one function and may use the module's scratch arena. */
#ifndef STILLPOINT_PASSES_PASSES_H
#define STILLPOINT_PASSES_PASSES_H

#include "src/ir/constants.h"
#include "src/ir/edit.h"
#include "src/ir/flow.h"
#include "src/ir/pointers.h"
#include "src/ir/types.h"
#include "src/passes/bases.h"

/* What a module may supply for a collector of its own. */
#define OWN_POLL "gc.safepoint_poll"
#define OWN_BARRIER "gc.write_barrier"
#define OWN_RANGE_BARRIER "gc.write_barrier_range"

#define VARIADIC_TRAMPOLINE "stillpoint_variadic_"

/* The steps before LLVM's optimizer, for a caller who runs that itself. */
void protect_module(struct module *module);

/* The marks that this leaves, and what is required of a module that has them. The second must come
 * before `module_configure` gives out strategies. */
void mark_protected(struct module *module);
void check_protected_functions(struct module *module);
void take_up_protected(struct module *module);

/* Everything up to and including LLVM's optimizer, for the whole module.
 * Ensures: every reference is a value or a member of reference type, and no marker hides one. */
void prepare_module(struct module *module);

/* Ensures: only flattened references and their derived pointers hold heap addresses, and each store
 * that needs a barrier has its marker. A back end may then lower what it must. */
void prepare_function(struct module *module, LLVMValueRef function);

/* The last step before a back end takes over: finds the control flow and the bases. */
struct bases finish_function(struct module *module, LLVMValueRef function, struct flow *flow);

/* Reports uses of unrelocated values in the functions that have explicit statepoints.
 * Ensures: each of those is a plain call that is sure to be a safepoint, and no call beside them
 * is. */
void fold_statepoints(struct module *module);
void check_stale_uses(struct module *module, LLVMValueRef function);
bool is_statepoint(struct module *module, LLVMValueRef value);

/* Ensures: LLVM's other intrinsics for collectors are plain calls, or markers that ask for a base.
 */
void lower_gc_intrinsics(struct module *module);
/* Answers those markers, and returns whether there were any; the bases must then be found again. */
bool resolve_bases(struct module *module, const struct flow *flow, const struct bases *bases);

/* `own_poll` is the module's, or null for the built-in collector's, which needs `study_call_graph`.
 */
void place_polls(struct module *module, LLVMValueRef function, LLVMValueRef own_poll);
void study_call_graph(struct module *module);

/* Gives a loop one built-in poll for every STRIP_TURNS turns.
 * Requires: successor `back` of the branch is the header, which one other branch enters. The loop
 * goes on while `counter + step`, for a phi of the header, differs from a value from outside. That
 * comparison has no other use, and the step is a power of two or its negative. */
enum { STRIP_TURNS = 1 << 12 };
void cut_into_strips(struct module *module, LLVMValueRef branch, unsigned back, int64_t step);

/* Requires: `widen_pointers`. Ensures: no thread holds up a collection while it waits. */
void wrap_blocking_calls(struct module *module, LLVMValueRef function);
void redirect_to_stand_ins(struct module *module);

/* Ensures: no block is unreachable; an invoke's result has a block to itself; no
 * getelementptr of a reference adds nothing; no copy is an invoke. */
void tidy_function(struct module *module, LLVMValueRef function);

/* Ensures: what clang emits for an atomic operation on a reference has the reference's type. */
void retype_atomics(struct module *module, LLVMValueRef function);
/* Ensures: a copy that may hold references is typed loads and stores, or hidden in a marker. */
void protect_copies(struct module *module, LLVMValueRef function);

/* Ensures: no load through a reference can be hoisted above the test that guards it, and no call of
 * the C library can become something that hides a reference. It takes declarations too. */
void limit_assumptions(struct module *module, LLVMValueRef function);
void describe_allocators(struct module *module);
void keep_global_roots(struct module *module);
void keep_inline_bodies(struct module *module);
/* For a call that is lent an object's bytes. It moves the builder. */
void keep_loan_in_place(struct module *module, LLVMValueRef call);

/* Ensures: a `tail` call that its convention guarantees is a musttail call. */
void keep_promised_tail_calls(struct module *module, LLVMValueRef function);
/* Makes an ordinary call of any but one that the module itself marked musttail. Returns whether it
 * is now one. */
bool keep_frame_at(struct module *module, LLVMValueRef call);

/* Ensures: no address of a reference can be merged or moved across a safepoint. */
void protect_addresses(struct module *module, LLVMValueRef function);

/* Turns the markers of those two back into ordinary instructions. */
void unprotect(struct module *module, LLVMValueRef function);

/* Ensures: the references in an alloca are null until first stored, and always hold a value. */
void clear_allocas(struct module *module, LLVMValueRef function);

/* Ensures: the references in stack memory are in static allocas or on the frame's run list. */
void root_stack_memory(struct module *module, LLVMValueRef function);
/* Whether a map can name the alloca, so that it is not on that list. */
bool has_place_in_frame(LLVMValueRef alloca);

/* Ensures: a struct or array that holds references is taken apart where it is made, and put
 * together where it is used, so none is live at a safepoint. */
void flatten_aggregates(struct module *module, LLVMValueRef function);

/* Ensures: a raw pointer into the heap exists only as a cast right before the call that takes it,
 * and a compressed reference is never offset or dereferenced. With `strict`, a raw pointer that
 * escapes otherwise is reported. */
void widen_pointers(struct module *module, LLVMValueRef function, bool strict);

/* Ensures: a value that a tag test has shown to be an integer is an immediate from there on. */
void prove_integers(struct module *module, LLVMValueRef function);

/* Ensures: a pointer computed from a reference's address is derived from it by pointer arithmetic,
 * so each `inttoptr` that remains is an immediate, or with an external collector its own base.
 * Returns whether this made raw pointers into the heap. */
bool trace_addresses(struct module *module, LLVMValueRef function);

/* Reports references that are kept in memory which no map or header describes as holding them. */
void check_memory(struct module *module, LLVMValueRef function, bool as_written);

/* Ensures: a masked load of references gives null in the other lanes, and the only masked store of
 * them is llvm.masked.store, under the built-in collector. */
void simplify_masked_accesses(struct module *module);

/* unfollowed.c */
void check_intrinsics_of_control(struct module *module);
void check_saved_registers(struct module *module);
void check_unknown_intrinsic(struct module *module, LLVMValueRef call);

/* Ensures: a call that pins an object keeps its frame, and one that cannot pin it is refused. */
void keep_arguments_in_place(struct module *module, LLVMValueRef call);
/* The first refuses those of references, and returns whether there are others. If there are none,
 * the second keeps the vectorizer from making any. */
bool check_scalable_vectors(struct module *module, LLVMValueRef function);
void avoid_scalable_vectors(struct module *module, LLVMValueRef function);

/* `own_barrier` is the module's, or null for the built-in collector's. */
void place_barriers(struct module *module, LLVMValueRef function, LLVMValueRef own_barrier);
/* A barrier for each lane of what has been stored. */
void build_barriers(struct module *module, LLVMValueRef address, LLVMValueRef value,
                    LLVMValueRef own_barrier);

/* Adds the unit's note and its table of global roots to the module, after all its functions. */
void describe_unit(struct module *module);

static inline bool is_splat_number(LLVMValueRef value, int64_t *number) {
  return splat_constant(value) && is_small_constant(splat_constant(value), number);
}

/* A 0 or 1 if the integer's lowest bit is plain to see, else NONE. */
unsigned lowest_bit(LLVMValueRef integer);

/* The lowest bit of a tagged integer; NONE without tagging. */
unsigned integer_tag(const struct module *module);

/* The parity of what a getelementptr adds, or NONE. */
unsigned parity_of_offset(struct module *module, LLVMValueRef gep);

/* Whether the collector tells integers from references by their tags. */
static inline bool has_immediates(const struct module *module) {
  return integer_tag(module) != NONE && uses_builtin_collector(module);
}

/* Whether the reference is a pointer that foreign code has returned, and so may lead to any byte of
 * an object. */
bool is_foreign_result(struct module *module, LLVMValueRef value);

/* Requires: `widen_pointers`, for the last time. Ensures: each of those is derived from a base that
 * has a reference's tag. */
void anchor_foreign_results(struct module *module, LLVMValueRef function);

/* Whether a reference is on its face a constant or a tagged integer, which never moves. */
bool is_evident_immediate(const struct module *module, LLVMValueRef reference);

/* The reference whose address the value is, if it is one of the casts that give that; else null. */
LLVMValueRef addressed_reference(struct module *module, LLVMValueRef value);

#endif
