/* Hides addresses from LLVM's passes, which merge and hoist `ptrtoint` as if none ever changed, and
 * turns all markers back into instructions afterwards. */
#include "src/passes/passes.h"

static LLVMValueRef build_address(struct module *module, LLVMValueRef call, unsigned operand) {
  return LLVMBuildPtrToInt(module->builder, LLVMGetOperand(call, operand), LLVMTypeOf(call), "");
}

/* The address in a tag cast is read again at each use, so that no safepoint comes in between. */
static void lower_tag_cast(struct module *module, LLVMValueRef cast) {
  for (LLVMUseRef use; (use = LLVMGetFirstUse(cast));) {
    LLVMValueRef user = LLVMGetUser(use);
    unsigned operand = 0;
    while (LLVMGetOperand(user, operand) != cast)
      operand++;
    build_at_use(module, user, operand);
    set_operand(user, operand, build_address(module, cast, 0));
  }
}

/* A constant that cannot be compressed may be on a path that never runs, so it is left to trap. */
static LLVMValueRef build_compression(struct module *module, LLVMValueRef marker) {
  LLVMValueRef full = LLVMGetOperand(marker, 0);
  if (LLVMIsConstant(full) && !LLVMIsNull(full))
    full = LLVMBuildFreeze(module->builder, full, "");
  return LLVMBuildAddrSpaceCast(module->builder, full, LLVMTypeOf(marker), "");
}

static void lower_marker(struct module *module, LLVMValueRef call, enum known known) {
  build_before(module, call);
  if (known == KNOWN_GC_PTRTOINT) {
    lower_tag_cast(module, call);
  } else if (known == KNOWN_HIDDEN_ADDRESS || known == KNOWN_PLAIN_ADDRESS) {
    LLVMReplaceAllUsesWith(call, build_address(module, call, 0));
  } else if (known == KNOWN_HIDDEN_COMPRESSION) {
    LLVMReplaceAllUsesWith(call, build_compression(module, call));
  } else if (known == KNOWN_HIDDEN_MASK) {
    LLVMValueRef mask = LLVMGetOperand(call, 1);
    LLVMReplaceAllUsesWith(call, build_intrinsic(module, KNOWN_PTRMASK,
                                                 TYPES(LLVMTypeOf(call), LLVMTypeOf(mask)),
                                                 VALUES(LLVMGetOperand(call, 0), mask)));
  } else if (known == KNOWN_HIDDEN_DISTANCE) {
    LLVMValueRef end = build_address(module, call, 0);
    LLVMReplaceAllUsesWith(call,
                           LLVMBuildSub(module->builder, end, build_address(module, call, 1), ""));
  } else {
    LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1);
    LLVMValueRef size = LLVMGetOperand(call, 2), is_volatile = LLVMGetOperand(call, 3);
    /* The optimizer may have merged two markers into one with a variable flag. */
    build_intrinsic(
        module, known == KNOWN_HIDDEN_COPY ? KNOWN_MEMCPY : KNOWN_MEMMOVE,
        TYPES(LLVMTypeOf(to), LLVMTypeOf(from), LLVMTypeOf(size)),
        VALUES(to, from, size, LLVMConstInt(module->i1, !LLVMIsNull(is_volatile), false)));
  }
  LLVMInstructionEraseFromParent(call);
}

/* Whether a subtraction takes two addresses in one object, with no safepoint since the first. */
static bool is_distance(struct module *module, LLVMValueRef subtraction,
                        const struct table *fresh) {
  LLVMValueRef objects[2];
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef address = LLVMGetOperand(subtraction, i);
    if (!table_get(fresh, address))
      return false;
    objects[i] = target_of(module, addressed_reference(module, address)).object;
  }
  return LLVMTypeOf(subtraction) == module->i64 && objects[0] == objects[1];
}

/* Whether the user looks only at bits of an address that the alignment of objects keeps. */
static bool reads_only_tag(LLVMValueRef user) {
  int64_t mask;
  if (LLVMIsATruncInst(user))
    return LLVMGetIntTypeWidth(lane_type(LLVMTypeOf(user))) <= 3;
  return LLVMGetInstructionOpcode(user) == LLVMAnd &&
         is_small_constant(LLVMGetOperand(user, 1), &mask) && (uint64_t)mask < 8;
}

static void protect_address_use(struct module *module, LLVMValueRef user,
                                const struct table *fresh) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
  if (opcode != LLVMSub && opcode != LLVMAnd && opcode != LLVMTrunc)
    return;
  LLVMValueRef first = LLVMGetOperand(user, 0);
  LLVMValueRef reference = addressed_reference(module, first);
  if (!reference)
    return;
  build_before(module, user);
  if (reads_only_tag(user)) {
    LLVMSetOperand(user, 0, LLVMBuildPtrToInt(module->builder, reference, LLVMTypeOf(first), ""));
  } else if (opcode == LLVMSub && is_distance(module, user, fresh)) {
    LLVMValueRef other = addressed_reference(module, LLVMGetOperand(user, 1));
    LLVMValueRef distance =
        build_marker(module, KNOWN_HIDDEN_DISTANCE, module->i64, VALUES(reference, other));
    add_attribute(module, distance, ON_FUNCTION, "memory", 0);
    replace_instruction(user, distance);
  }
}

/* A cast that seems to write memory is neither merged nor moved, so it stays clear of calls that
 * seem pure and of the polls that come later. A convergent one keeps its loop from being rotated,
 * which would put the poll between it and its use. A tag cast is read again at each use anyway. */
static void hide_address(struct module *module, LLVMValueRef cast) {
  if (!LLVMGetFirstUse(cast)) {
    LLVMInstructionEraseFromParent(cast);
    return;
  }
  if (!is_call(cast)) {
    build_before(module, cast);
    LLVMValueRef hidden = build_marker(module, KNOWN_HIDDEN_ADDRESS, LLVMTypeOf(cast),
                                       VALUES(LLVMGetOperand(cast, 0)));
    add_attribute(module, hidden, ON_FUNCTION, "convergent", 0);
    replace_instruction(cast, hidden);
    cast = hidden;
  }
  add_attribute(module, cast, ON_FUNCTION, "memory", READS_HIDDEN_MEMORY | WRITES_HIDDEN_MEMORY);
  add_attribute(module, cast, ON_FUNCTION, "nounwind", 0);
  add_attribute(module, cast, ON_FUNCTION, "willreturn", 0);
  remove_attribute(LLVMGetCalledValue(cast), ON_FUNCTION, "memory");
  remove_attribute(LLVMGetCalledValue(cast), ON_FUNCTION, "speculatable");
}

/* LLVM takes a cast to be harmless, and would move it above the test that guards it. */
static bool may_trap(struct module *module, LLVMValueRef cast) {
  return LLVMIsAAddrSpaceCastInst(cast) && is_compressed(LLVMTypeOf(cast)) &&
         is_reference(LLVMTypeOf(LLVMGetOperand(cast, 0))) &&
         !is_allocation(module, LLVMGetOperand(cast, 0));
}

static void hide_compression(struct module *module, LLVMValueRef cast) {
  build_before(module, cast);
  LLVMValueRef hidden = build_marker(module, KNOWN_HIDDEN_COMPRESSION, LLVMTypeOf(cast),
                                     VALUES(LLVMGetOperand(cast, 0)));
  add_attribute(module, hidden, ON_FUNCTION, "memory", 0);
  replace_instruction(cast, hidden);
}

/* LLVM's alias analysis takes a masked pointer to be at the same offset as the pointer. */
static void hide_mask(struct module *module, LLVMValueRef call) {
  build_before(module, call);
  LLVMValueRef hidden = build_marker(module, KNOWN_HIDDEN_MASK, LLVMTypeOf(call),
                                     VALUES(LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)));
  add_attribute(module, hidden, ON_FUNCTION, "memory", 0);
  replace_instruction(call, hidden);
}

void protect_addresses(struct module *module, LLVMValueRef function) {
  value_array casts = {0};
  EACH_BLOCK (block, function) {
    struct table fresh = {.arena = &module->scratch};
    EACH_INSTRUCTION (instruction, block) {
      LLVMValueRef reference = addressed_reference(module, instruction);
      if (reference && !is_evident_immediate(module, reference)) {
        table_add(&fresh, instruction);
        PUSH(&module->scratch, casts, instruction);
      } else if (known_callee(module, instruction) == KNOWN_PLAIN_ADDRESS) {
        lower_marker(module, instruction, KNOWN_PLAIN_ADDRESS);
      } else if (known_callee(module, instruction) == KNOWN_PTRMASK &&
                 is_reference(LLVMTypeOf(instruction))) {
        hide_mask(module, instruction);
      } else if (may_trap(module, instruction)) {
        hide_compression(module, instruction);
      } else if (fresh.count && is_safepoint(module, instruction)) {
        fresh = (struct table){.arena = &module->scratch};
      } else {
        protect_address_use(module, instruction, &fresh);
      }
    }
  }
  EACH (cast, casts)
    hide_address(module, *cast);
}

void unprotect(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      enum known known = known_callee(module, instruction);
      if (known >= KNOWN_PLAIN_ADDRESS && known <= KNOWN_GC_PTRTOINT)
        lower_marker(module, instruction, known);
    }
}
