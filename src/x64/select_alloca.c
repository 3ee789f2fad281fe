/* Room on the stack: allocas, and what selection itself needs. */
#include "src/x64/selector.h"

enum { STACK_ALIGNMENT = 16 };

static mir_id emit_rounded_up(struct selector *selector, mir_id value, int64_t alignment) {
  mir_id raised =
      emit_arithmetic(selector, X_ADD, 8, value, from_value(number(selector, alignment - 1)));
  return emit_arithmetic(selector, X_AND, 8, raised, from_value(number(selector, -alignment)));
}

static void add_runs(struct selector *selector, uint32_t object, LLVMTypeRef type, uint64_t count) {
  run_array runs = runs_of(selector->module, type, count);
  EACH (run, runs) {
    if (run->offset % 4 || run->stride % 4)
      unsupported(selector, "references in a stack object that are not aligned to 4 bytes");
    PUSH(selector->mir->arena, selector->mir->runs,
         {object, (uint32_t)run->offset, (uint32_t)run->count, (uint32_t)run->stride,
          run->compressed});
  }
}

/* The frame itself is never realigned: an object that needs more gets room to be rounded up in. */
struct address aligned_room(struct selector *selector, uint64_t size, uint64_t alignment) {
  uint64_t slack = alignment > STACK_ALIGNMENT ? alignment : 0;
  struct mir_frame_object object = {(uint32_t)(MAX(size, 1) + slack),
                                    (uint32_t)MIN(MAX(alignment, 4), STACK_ALIGNMENT)};
  struct address room = {
      .at = {MIR_FRAME_OBJECT, .target = mir_add_frame_object(selector->mir, object)}};
  return slack ? (struct address){.base = emit_rounded_up(selector, emit_address(selector, room),
                                                          (int64_t)alignment)}
               : room;
}

mir_id select_alloca(struct selector *selector, LLVMValueRef alloca) {
  LLVMTypeRef type = LLVMGetAllocatedType(alloca);
  uint64_t size = size_of(selector->module, type), alignment = LLVMGetAlignment(alloca);
  uint64_t slack = alignment > STACK_ALIGNMENT ? alignment : 0;
  if (is_static_alloca(alloca)) {
    uint64_t count = LLVMConstIntGetZExtValue(LLVMGetOperand(alloca, 0));
    if (__builtin_mul_overflow(size, count, &size) || size > INT32_MAX || slack > INT32_MAX)
      refuse(selector->module, alloca, "a stack frame must be smaller than 1 GB");
    struct address room = aligned_room(selector, size, alignment);
    if (selector->is_managed && !slack)
      add_runs(selector, room.at.target, type, count);
    return emit_address(selector, room);
  }
  if (string_attribute(selector->module, selector->function->code.function, "probe-stack"))
    unsupported(selector, "a dynamic alloca under probe-stack");
  mir_id bytes = emit_scaled(selector, 8, extended(selector, LLVMGetOperand(alloca, 0), 8, false),
                             (int64_t)size);
  if (slack)
    bytes =
        emit_arithmetic(selector, X_ADD, 8, bytes, from_value(number(selector, (int64_t)slack)));
  mir_id start = emit_from(selector, X_GROW_STACK, 8,
                           from_value(emit_rounded_up(selector, bytes, STACK_ALIGNMENT)), 0);
  selector->function->has_dynamic_stack = true;
  return slack ? emit_rounded_up(selector, start, (int64_t)alignment) : start;
}

struct address temporary(struct selector *selector) {
  if (!selector->temporary.anchor)
    selector->temporary = (struct mir_address){
        .anchor = MIR_FRAME_OBJECT,
        .target = mir_add_frame_object(selector->mir, (struct mir_frame_object){16, 16})};
  return (struct address){.at = selector->temporary};
}
