/* Intrinsics that are one x86 instruction: those of <emmintrin.h> and its kin that clang does not
 * spell in plain IR, and roundings. */
#include "src/x64/selector.h"

#include <string.h>

enum style { BARE_EFFECT, UNARY, BINARY, BY_CONSTANT };

struct target_intrinsic {
  const char *name;
  enum x64_opcode opcode;
  enum style style;
  uint8_t size;
};

static const struct target_intrinsic rows[] = {
    {"sse.max.ps", X_FMAX_LANES, BINARY, 4},
    {"sse.min.ps", X_FMIN_LANES, BINARY, 4},
    {"sse2.max.pd", X_FMAX_LANES, BINARY, 8},
    {"sse2.min.pd", X_FMIN_LANES, BINARY, 8},
    {"sse.rcp.ps", X_RCPPS, UNARY},
    {"sse.rsqrt.ps", X_RSQRTPS, UNARY},
    {"sse2.cvtps2dq", X_CVTPS2DQ, UNARY},
    {"sse2.cvttps2dq", X_CVTTPS2DQ, UNARY},
    {"sse2.pmovmskb.128", X_PMOVMSKB, UNARY},
    {"sse2.packssdw.128", X_PACKSSDW, BINARY},
    {"sse2.packsswb.128", X_PACKSSWB, BINARY},
    {"sse2.packuswb.128", X_PACKUSWB, BINARY},
    {"sse41.packusdw", X_PACKUSDW, BINARY},
    {"sse2.pavg.b", X_PAVGB, BINARY},
    {"sse2.pavg.w", X_PAVGW, BINARY},
    {"sse2.pmadd.wd", X_PMADDWD, BINARY},
    {"ssse3.pmadd.ub.sw.128", X_PMADDUBSW, BINARY},
    {"sse2.pmulh.w", X_PMULHW, BINARY},
    {"sse2.pmulhu.w", X_PMULHUW, BINARY},
    {"sse2.psad.bw", X_PSADBW, BINARY},
    {"ssse3.pshuf.b.128", X_PSHUFB, BINARY},
    {"sse2.pslli.w", X_PSLLW, BY_CONSTANT},
    {"sse2.pslli.d", X_PSLLD, BY_CONSTANT},
    {"sse2.pslli.q", X_PSLLQ, BY_CONSTANT},
    {"sse2.psrli.w", X_PSRLW, BY_CONSTANT},
    {"sse2.psrli.d", X_PSRLD, BY_CONSTANT},
    {"sse2.psrli.q", X_PSRLQ, BY_CONSTANT},
    {"sse2.psrai.w", X_PSRAW, BY_CONSTANT},
    {"sse2.psrai.d", X_PSRAD, BY_CONSTANT},
    {"sse2.pause", X_PAUSE},
    {"sse2.mfence", X_MFENCE},
    {"sse2.lfence", X_LFENCE},
    {"sse.sfence", X_SFENCE},
};

const struct target_intrinsic *find_target_intrinsic(LLVMValueRef call) {
  static const char prefix[] = "llvm.x86.";
  const char *name = name_of(LLVMGetCalledValue(call));
  if (strncmp(name, prefix, strlen(prefix)) != 0)
    return NULL;
  for (size_t i = 0; i < COUNT_OF(rows); i++)
    if (!strcmp(name + strlen(prefix), rows[i].name))
      return rows[i].style != BY_CONSTANT || LLVMIsAConstantInt(LLVMGetOperand(call, 1)) ? &rows[i]
                                                                                         : NULL;
  return NULL;
}

void select_target_intrinsic(struct selector *selector, LLVMValueRef call, mir_id *parts) {
  const struct target_intrinsic *row = find_target_intrinsic(call);
  unsigned size = MAX(row->size, 4);
  if (row->style == BARE_EFFECT) {
    emit(selector, row->opcode, 0);
    return;
  }
  mir_id first = value_of(selector, LLVMGetOperand(call, 0));
  LLVMValueRef second = LLVMGetOperand(call, 1);
  if (row->style == UNARY)
    parts[0] = emit_from(selector, row->opcode, size, from_value(first), 0);
  else if (row->style == BINARY)
    parts[0] =
        emit_binary(selector, row->opcode, size, first, from_value(value_of(selector, second)));
  else
    parts[0] = emit_unary(selector, row->opcode, size, first,
                          (int64_t)MIN(LLVMConstIntGetZExtValue(second), 64));
}

void select_rounding(struct selector *selector, LLVMValueRef call, enum known known,
                     mir_id *parts) {
  enum { CURRENT_MODE = 4, QUIETLY = 8 };
  const struct shape *shape = shape_of(selector, LLVMTypeOf(call));
  bool is_double = LLVMGetTypeKind(lane_type(LLVMTypeOf(call))) == LLVMDoubleTypeKind;
  const mir_id *source = parts_of(selector, LLVMGetOperand(call, 0));
  work_on(selector, shape->parts[0]);
  for (uint32_t i = 0; i < shape->count; i++) {
    mir_id value = in_a_register(selector, source[i]);
    parts[i] = shape->lane_size
                   ? emit_from(selector, X_ROUNDPS + is_double, 4, from_value(value), 0)
                   : emit_packed(selector, X_ROUNDSS + is_double, value, value);
    last_instruction(selector)->immediate =
        known == KNOWN_RINT ? CURRENT_MODE : (known - KNOWN_ROUNDEVEN) | QUIETLY;
  }
  selector->vector_size = 16;
}
