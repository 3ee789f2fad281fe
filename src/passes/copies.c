/* Keeps LLVM's passes from hiding the references in a copy. They turn a short memcpy into an
 * integer load and store, and split an alloca along its memcpys into arrays of bytes. */
#include "src/passes/passes.h"

/* A longer copy stays one call. */
enum { LONGEST_TYPED_COPY = 512 };

struct contents {
  bool known, typed; /* known: the memory has a type; typed: `references` lists them all */
  bool has_references;
  leaf_array references; /* with offsets from the start of the copy */
};

static struct contents contents_of(struct module *module, LLVMValueRef pointer, LLVMValueRef size) {
  struct target target = target_of(module, pointer);
  struct contents contents = {.known = target.type};
  if (!target.type || !holds_references(module, target.type))
    return contents;
  contents.has_references = true;
  int64_t length;
  if (!target.exact || !is_small_constant(size, &length) || (uint64_t)length > LONGEST_TYPED_COPY ||
      target.offset > size_of(module, target.type) ||
      target.offset + length > size_of(module, target.type))
    return contents;
  leaf_array leaves = leaves_between(module, target.type, target.offset, target.offset + length);
  EACH (leaf, leaves) {
    if (!is_traced(leaf->type))
      continue;
    if (leaf->offset < target.offset ||
        leaf->offset + size_of(module, leaf->type) > target.offset + length)
      return contents;
    PUSH(&module->scratch, contents.references, {leaf->type, leaf->offset - target.offset});
  }
  contents.typed = true;
  contents.has_references = contents.references.count;
  return contents;
}

static LLVMValueRef operand_at(struct module *module, LLVMValueRef call, unsigned operand,
                               uint64_t offset) {
  return build_offset(module, LLVMGetOperand(call, operand), constant_i64(module, offset));
}

/* Does a memcpy, or a memset of zero, with the references apart from the bytes between them. */
static void expand(struct module *module, LLVMValueRef call, const leaf_array *references,
                   bool is_fill) {
  LLVMBuilderRef builder = module->builder;
  uint64_t done = 0;
  for (uint32_t i = 0; i <= references->count; i++) {
    bool is_last = i == references->count;
    uint64_t next =
        is_last ? LLVMConstIntGetZExtValue(LLVMGetOperand(call, 2)) : references->at[i].offset;
    LLVMValueRef gap = constant_i64(module, next - done);
    if (next > done && is_fill)
      LLVMBuildMemSet(builder, operand_at(module, call, 0, done), LLVMGetOperand(call, 1), gap, 1);
    else if (next > done)
      LLVMBuildMemCpy(builder, operand_at(module, call, 0, done), 1,
                      operand_at(module, call, 1, done), 1, gap);
    if (is_last)
      break;
    LLVMTypeRef type = references->at[i].type;
    LLVMValueRef value = LLVMConstNull(type);
    if (!is_fill) {
      value = LLVMBuildLoad2(builder, type, operand_at(module, call, 1, next), "");
      LLVMSetAlignment(value, 1);
    }
    LLVMSetAlignment(LLVMBuildStore(builder, value, operand_at(module, call, 0, next)), 1);
    done = next + size_of(module, type);
  }
}

/* Whether the use of a pointer puts nothing in its memory but numbers, and lets nothing else do so.
 */
static bool writes_only_numbers(struct module *module, LLVMValueRef user, LLVMValueRef pointer) {
  enum known known = known_callee(module, user);
  if (is_copy(user, known))
    return LLVMGetOperand(user, 0) != pointer ||
           is_constant_memory(target_of(module, LLVMGetOperand(user, 1)).object);
  if (address_operand(user) != NONE)
    return stored_value(user) != pointer;
  return is_only_a_hint(known) || known == KNOWN_MEMSET;
}

/* Whether memory without references may have been given the bytes of some, as in a swap. */
static bool may_relay_references(struct module *module, LLVMValueRef memory) {
  enum { MOST_USES = 64 };
  LLVMValueRef pointers[MOST_USES + 1] = {memory};
  unsigned count = 1, uses = 0;
  for (unsigned next = 0; next < count && !is_constant_memory(memory); next++)
    EACH_USE (use, pointers[next]) {
      LLVMValueRef user = LLVMGetUser(use);
      if (uses++ == MOST_USES)
        return true;
      if (opcode_of(user) == LLVMGetElementPtr || opcode_of(user) == LLVMAddrSpaceCast)
        pointers[count++] = user;
      else if (!writes_only_numbers(module, user, pointers[next]))
        return true;
    }
  return false;
}

static void protect_copy(struct module *module, LLVMValueRef call, enum known known) {
  LLVMValueRef size = LLVMGetOperand(call, 2);
  struct contents to = contents_of(module, LLVMGetOperand(call, 0), size);
  struct contents from = contents_of(module, LLVMGetOperand(call, 1), size);
  if (!to.has_references && !from.has_references &&
      (to.known || (from.known && !may_relay_references(
                                      module, target_of(module, LLVMGetOperand(call, 1)).object))))
    return;
  bool is_library = known == KNOWN_LIBRARY_MEMCPY || known == KNOWN_LIBRARY_MEMMOVE;
  bool may_overlap = known == KNOWN_MEMMOVE || known == KNOWN_LIBRARY_MEMMOVE;
  LLVMValueRef is_volatile = is_library ? LLVMConstNull(module->i1) : LLVMGetOperand(call, 3);
  const struct contents *typed = to.typed && to.has_references ? &to : &from;
  build_before(module, call);
  if (typed->typed && typed->has_references && !may_overlap && LLVMIsNull(is_volatile)) {
    expand(module, call, &typed->references, false);
  } else {
    if (to.known && !holds_references(module, target_of(module, LLVMGetOperand(call, 0)).type))
      report(module, call,
             "references are copied into memory whose type holds none, where the collector cannot "
             "update them; give the destination the type of the source");
    LLVMValueRef hidden =
        build_marker(module, may_overlap ? KNOWN_HIDDEN_MOVE : KNOWN_HIDDEN_COPY, module->nothing,
                     VALUES(LLVMGetOperand(call, 0), LLVMGetOperand(call, 1), size, is_volatile));
    if (LLVMIsNull(is_volatile))
      add_attribute(module, hidden, ON_FUNCTION, "memory",
                    READS_ARGUMENT_MEMORY | WRITES_ARGUMENT_MEMORY);
  }
  if (LLVMGetFirstUse(call))
    LLVMReplaceAllUsesWith(
        call, LLVMBuildPointerCast(module->builder, LLVMGetOperand(call, 0), LLVMTypeOf(call), ""));
  LLVMInstructionEraseFromParent(call);
}

/* A memset would keep an alloca that holds references from being promoted. */
static void expand_fill(struct module *module, LLVMValueRef call) {
  struct contents to = contents_of(module, LLVMGetOperand(call, 0), LLVMGetOperand(call, 2));
  if (!to.typed || !to.has_references || !LLVMIsNull(LLVMGetOperand(call, 1)) ||
      !LLVMIsNull(LLVMGetOperand(call, 3)))
    return;
  build_before(module, call);
  expand(module, call, &to.references, true);
  LLVMInstructionEraseFromParent(call);
}

void protect_copies(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      enum known known = known_callee(module, instruction);
      if (known == KNOWN_MEMSET)
        expand_fill(module, instruction);
      else if (is_copy(instruction, known))
        protect_copy(module, instruction, known);
    }
}
