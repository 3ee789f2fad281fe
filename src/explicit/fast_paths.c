/* The built-in collector's fast paths of abi/fast_path.h as IR, for LLVM's code generator. Their
 * slow paths are ordinary calls, on branches that are marked as rare. */
#include "abi/fast_path.h"
#include "abi/unit.h"
#include "src/explicit/explicit.h"

#include <string.h>

#define FIELD(name) mutator_field(module, offsetof(struct sp_mutator, name))

/* LLVM would keep the thread pointer across a call from which a coroutine returns on another
 * thread. On x86-64 it is part of each access. */
static LLVMValueRef find_mutator_on_aarch64(struct module *module) {
  return build_assembly(module, module->pointer,
                        module->options->executable
                            ? "mrs $0, TPIDR_EL0\nadd $0, $0, :tprel_hi12:" SP_MUTATOR
                              "\nadd $0, $0, :tprel_lo12_nc:" SP_MUTATOR
                            : "adrp $0, :gottprel:" SP_MUTATOR
                              "\nldr $0, [$0, :gottprel_lo12:" SP_MUTATOR
                              "]\nmrs x16, TPIDR_EL0\nadd $0, $0, x16",
                        module->options->executable ? "=r" : "=&r,~{x16}", NULL);
}

static LLVMValueRef mutator_field(struct module *module, size_t offset) {
  if (targets(module, "aarch64") && targets(module, "linux"))
    return build_offset(module, find_mutator_on_aarch64(module), constant_i64(module, offset));
  LLVMValueRef mutator = LLVMGetNamedGlobal(module->ir, SP_MUTATOR);
  if (!mutator) {
    mutator = LLVMAddGlobal(module->ir, LLVMArrayType2(module->i64, sizeof(struct sp_mutator) / 8),
                            SP_MUTATOR);
    LLVMSetThreadLocalMode(mutator, module->options->executable ? LLVMLocalExecTLSModel
                                                                : LLVMInitialExecTLSModel);
  }
  LLVMValueRef own =
      build_intrinsic(module, KNOWN_THREAD_LOCAL_ADDRESS, TYPES(module->pointer), VALUES(mutator));
  return build_offset(module, own, constant_i64(module, offset));
}

static LLVMValueRef load(struct module *module, LLVMTypeRef type, LLVMValueRef address) {
  return LLVMBuildLoad2(module->builder, type, address, "");
}

static LLVMValueRef binary(struct module *module, LLVMOpcode opcode, LLVMValueRef value,
                           int64_t constant) {
  return LLVMBuildBinOp(module->builder, opcode, value,
                        constant_like(module, LLVMTypeOf(value), constant), "");
}

static LLVMValueRef bits_in(struct module *module, LLVMValueRef pointer) {
  return LLVMBuildPtrToInt(
      module->builder, pointer,
      shaped_like(is_compressed(LLVMTypeOf(pointer)) ? module->i32 : module->i64,
                  LLVMTypeOf(pointer)),
      "");
}

/* Under the built-in collector a bare `inttoptr` is an immediate, while a cast pointer is a base.
 */
static LLVMValueRef reference_at(struct module *module, LLVMValueRef address) {
  LLVMTypeRef shape = LLVMTypeOf(address);
  return LLVMBuildAddrSpaceCast(
      module->builder,
      LLVMBuildIntToPtr(module->builder, address, shaped_like(module->pointer, shape), ""),
      shaped_like(module->reference, shape), "");
}

static LLVMBasicBlockRef new_block(struct module *module, LLVMBasicBlockRef before) {
  return LLVMInsertBasicBlockInContext(module->context, before, "");
}

/* Goes on in a new block unless the condition holds. */
static void leave_if(struct module *module, LLVMValueRef condition, LLVMBasicBlockRef target,
                     bool is_rare) {
  enum { USUALLY = 2000 };
  LLVMBasicBlockRef next =
      new_block(module, LLVMGetNextBasicBlock(LLVMGetInsertBlock(module->builder)));
  LLVMValueRef branch = LLVMBuildCondBr(module->builder, condition, target, next);
  LLVMMetadataRef weights[] = {
      LLVMMDStringInContext2(module->context, "branch_weights", strlen("branch_weights")),
      LLVMValueAsMetadata(LLVMConstInt(module->i32, 1, false)),
      LLVMValueAsMetadata(LLVMConstInt(module->i32, USUALLY, false))};
  if (is_rare)
    LLVMSetMetadata(
        branch, LLVMGetMDKindIDInContext(module->context, "prof", strlen("prof")),
        LLVMMetadataAsValue(module->context,
                            LLVMMDNodeInContext2(module->context, weights, COUNT_OF(weights))));
  LLVMPositionBuilderAtEnd(module->builder, next);
}

static LLVMValueRef compare(struct module *module, LLVMIntPredicate predicate, LLVMValueRef a,
                            LLVMValueRef b) {
  return LLVMBuildICmp(module->builder, predicate, a, b, "");
}

/* With constant sizes, the builder folds all this arithmetic. */
static void expand_allocation(struct module *module, LLVMValueRef call) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef refs = LLVMGetOperand(call, 0), bytes = LLVMGetOperand(call, 1);
  bool compressed = known_callee(module, call) == KNOWN_ALLOC_COMPRESSED;
  LLVMBasicBlockRef after = split_block(module, call), slow = new_block(module, after);
  if (!is_small_allocation(module, call))
    leave_if(module,
             compare(module, LLVMIntUGE, LLVMBuildOr(builder, refs, bytes, ""),
                     constant_i64(module, SP_INLINE_LIMIT)),
             slow, true);
  LLVMValueRef words =
      compressed ? binary(module, LLVMLShr, binary(module, LLVMAdd, refs, 1), 1) : refs;
  LLVMValueRef data =
      binary(module, LLVMAnd, binary(module, LLVMAdd, bytes, SP_HEADER_SIZE + 7), -8);
  LLVMValueRef size = LLVMBuildAdd(builder, binary(module, LLVMShl, words, 3), data, "");
  LLVMValueRef object = LLVMBuildSub(builder, load(module, module->i64, FIELD(cursor)), size, "");
  leave_if(module, compare(module, LLVMIntSLT, object, load(module, module->i64, FIELD(limit))),
           slow, true);
  LLVMBuildStore(builder, object, FIELD(cursor));
  LLVMValueRef header =
      binary(module, LLVMOr, size, SP_HEADER_MARK | (compressed ? SP_HEADER_COMPRESSED : 0));
  header = LLVMBuildOr(builder, header, binary(module, LLVMShl, refs, SP_HEADER_REFS_SHIFT), "");
  LLVMBuildStore(builder, header,
                 LLVMBuildIntToPtr(builder, binary(module, LLVMSub, object, SP_HEADER_SIZE),
                                   module->pointer, ""));
  LLVMValueRef results[] = {
      reference_at(module, binary(module, LLVMAdd, object, integer_tag(module) == 0)), call};
  LLVMBasicBlockRef sources[] = {LLVMGetInsertBlock(builder), slow};
  LLVMBuildBr(builder, after);
  build_before(module, call);
  LLVMValueRef merged = LLVMBuildPhi(builder, module->reference, "");
  LLVMReplaceAllUsesWith(call, merged);
  LLVMAddIncoming(merged, results, sources, 2);
  LLVMPositionBuilderAtEnd(builder, slow);
  move_to_builder(module, call);
  LLVMBuildBr(builder, after);
}

static void expand_barrier(struct module *module, LLVMValueRef marker) {
  LLVMValueRef slot = LLVMGetOperand(marker, 0), value = LLVMGetOperand(marker, 1);
  bool compressed = is_compressed(LLVMTypeOf(value));
  LLVMBasicBlockRef after = split_block(module, marker), slow = new_block(module, after);
  LLVMValueRef young = load(module, module->i64, FIELD(young_start)),
               address = bits_in(module, slot);
  leave_if(module, compare(module, LLVMIntUGE, address, young), after, false);
  if (compressed)
    young = load(module, module->i32, FIELD(young_start_compressed));
  leave_if(module, compare(module, LLVMIntUGE, bits_in(module, value), young), slow, true);
  LLVMBuildBr(module->builder, after);
  LLVMPositionBuilderAtEnd(module->builder, slow);
  build_leaf_call(module, compressed ? SP_REMEMBER_COMPRESSED : SP_REMEMBER, module->nothing,
                  VALUES(address));
  LLVMBuildBr(module->builder, after);
  LLVMInstructionEraseFromParent(marker);
}

static void expand_poll(struct module *module, LLVMValueRef marker) {
  LLVMBasicBlockRef after = split_block(module, marker), slow = new_block(module, after);
  LLVMValueRef flag = load(module, module->i32, FIELD(poll));
  LLVMSetVolatile(flag, true);
  leave_if(module, LLVMBuildIsNotNull(module->builder, flag, ""), slow, true);
  LLVMBuildBr(module->builder, after);
  LLVMPositionBuilderAtEnd(module->builder, slow);
  LLVMTypeRef signature = LLVMFunctionType(module->nothing, NULL, 0, false);
  LLVMBuildCall2(module->builder, signature, declare_function(module, SP_POLL, signature), NULL, 0,
                 "");
  LLVMBuildBr(module->builder, after);
  LLVMInstructionEraseFromParent(marker);
}

/* Null and tagged integers keep their bits. */
static LLVMValueRef is_immediate(struct module *module, LLVMValueRef bits) {
  LLVMValueRef is_null = LLVMBuildIsNull(module->builder, bits, "");
  if (integer_tag(module) == NONE)
    return is_null;
  LLVMValueRef is_even = LLVMBuildIsNull(module->builder, binary(module, LLVMAnd, bits, 1), "");
  return integer_tag(module)
             ? LLVMBuildOr(module->builder, is_null, LLVMBuildNot(module->builder, is_even, ""), "")
             : is_even;
}

static LLVMValueRef heap_base(struct module *module, LLVMTypeRef shape) {
  return build_splat(module, load(module, module->i64, FIELD(heap_base)), shape);
}

static void expand_decompression(struct module *module, LLVMValueRef cast) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef wide = shaped_like(module->i64, LLVMTypeOf(cast));
  build_before(module, cast);
  LLVMValueRef bits = bits_in(module, LLVMGetOperand(cast, 0));
  LLVMValueRef offset = binary(module, LLVMShl, LLVMBuildZExt(builder, bits, wide, ""),
                               integer_tag(module) == NONE ? SP_COMPRESSED_SHIFT : 0);
  LLVMValueRef address = LLVMBuildAdd(builder, heap_base(module, wide), offset, "");
  LLVMValueRef kept =
      integer_tag(module) == NONE ? LLVMConstNull(wide) : LLVMBuildSExt(builder, bits, wide, "");
  replace_instruction(
      cast, reference_at(module,
                         LLVMBuildSelect(builder, is_immediate(module, bits), kept, address, "")));
}

/* A pointer that is outside the heap or not aligned leaves bits in the upper half, and traps. */
static void expand_compression(struct module *module, LLVMValueRef cast) {
  LLVMBuilderRef builder = module->builder;
  LLVMBasicBlockRef after = split_block(module, cast), trap = new_block(module, after);
  LLVMValueRef bits = bits_in(module, LLVMGetOperand(cast, 0));
  LLVMTypeRef wide = LLVMTypeOf(bits);
  LLVMValueRef offset = LLVMBuildSub(builder, bits, heap_base(module, wide), "");
  if (integer_tag(module) == NONE)
    offset =
        build_intrinsic(module, KNOWN_FSHR, TYPES(wide),
                        VALUES(offset, offset, constant_like(module, wide, SP_COMPRESSED_SHIFT)));
  offset = LLVMBuildSelect(builder, is_immediate(module, bits),
                           binary(module, LLVMAnd, bits, UINT32_MAX), offset, "");
  LLVMValueRef excess = binary(module, LLVMLShr, offset, 32);
  if (is_vector(wide))
    excess = build_intrinsic(module, KNOWN_REDUCE_OR, TYPES(wide), VALUES(excess));
  leave_if(module, LLVMBuildIsNotNull(builder, excess, ""), trap, true);
  LLVMValueRef narrow = LLVMBuildIntToPtr(
      builder, LLVMBuildTrunc(builder, offset, shaped_like(module->i32, wide), ""),
      LLVMTypeOf(cast), "");
  LLVMBuildBr(builder, after);
  LLVMPositionBuilderAtEnd(builder, trap);
  build_intrinsic(module, KNOWN_TRAP, NULL, 0, NULL, 0);
  LLVMBuildUnreachable(builder);
  replace_instruction(cast, narrow);
}

/* A pointer with a declared base becomes an offset from that base. */
static void expand_derived(struct module *module, LLVMValueRef marker) {
  LLVMValueRef base = LLVMGetOperand(marker, 0);
  build_before(module, marker);
  LLVMValueRef from = LLVMBuildPtrToInt(module->builder, base, module->i64, "");
  LLVMValueRef to = LLVMBuildPtrToInt(module->builder, LLVMGetOperand(marker, 1), module->i64, "");
  replace_instruction(marker,
                      build_offset(module, base, LLVMBuildSub(module->builder, to, from, "")));
}

typedef void expansion(struct module *, LLVMValueRef);

static expansion *expansion_for(struct module *module, LLVMValueRef instruction) {
  if (LLVMIsAAddrSpaceCastInst(instruction)) {
    bool from = is_compressed(LLVMTypeOf(LLVMGetOperand(instruction, 0))),
         to = is_compressed(LLVMTypeOf(instruction));
    if (from == to)
      return NULL;
    return from ? expand_decompression : expand_compression;
  }
  enum known known = known_callee(module, instruction);
  if (known == KNOWN_DERIVED)
    return expand_derived;
  if (known == KNOWN_BARRIER || known == KNOWN_POLL)
    return known == KNOWN_POLL ? expand_poll : expand_barrier;
  return known && is_allocation(module, instruction) ? expand_allocation : NULL;
}

/* The entry block is about to be split, and an alloca outside it would be a dynamic one. */
static void gather_allocas(struct module *module, LLVMValueRef function) {
  LLVMValueRef first_other = NULL;
  EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function)) {
    if (!LLVMIsAAllocaInst(instruction) || !is_static_alloca(instruction)) {
      first_other = first_other ? first_other : instruction;
    } else if (first_other) {
      build_before(module, first_other);
      move_to_builder(module, instruction);
    }
  }
}

bool expand_fast_paths(struct module *module, LLVMValueRef function) {
  value_array instructions = {0};
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (expansion_for(module, instruction))
        PUSH(&module->scratch, instructions, instruction);
  if (instructions.count)
    gather_allocas(module, function);
  for (uint32_t i = instructions.count; i-- > 0;)
    expansion_for(module, instructions.at[i])(module, instructions.at[i]);
  return instructions.count;
}
