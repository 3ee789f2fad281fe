/* Copies and fills of blocks of memory: short ones inline, and others by the C library. */
#include "src/x64/selector.h"

enum { LONGEST_INLINE = 128 };

/* Covers a size with pieces of one width. The last may overlap the one before. */
static unsigned cover(uint64_t size, struct part pieces[LONGEST_INLINE / 16]) {
  uint8_t width = size ? first_piece((unsigned)MIN(size, 16)) : 0;
  unsigned count = 0;
  for (uint64_t done = 0; done < size; done += width)
    pieces[count++] = (struct part){
        .bank = width == 16, .size = width, .offset = (uint32_t)MIN(done, size - width)};
  return count;
}

void emit_memory_copy(struct selector *selector, struct address to, struct address from,
                      uint64_t size) {
  if (size > LONGEST_INLINE) {
    mir_id arguments[] = {emit_address(selector, to), 0, number(selector, (int64_t)size)};
    arguments[1] = emit_address(selector, from);
    emit_library_call(selector, "memcpy", arguments, COUNT_OF(arguments));
    return;
  }
  struct part pieces[LONGEST_INLINE / 16];
  mir_id values[LONGEST_INLINE / 16];
  unsigned count = cover(size, pieces);
  for (unsigned i = 0; i < count; i++)
    values[i] = emit_load(selector, pieces[i], from);
  for (unsigned i = 0; i < count; i++)
    emit_store(selector, pieces[i], to, values[i]);
}

static void emit_fill(struct selector *selector, struct address to, uint8_t byte, uint64_t size) {
  struct part pieces[LONGEST_INLINE / 16];
  mir_id value = size >= 16 ? in_a_register(selector, splat_literal(selector, byte, 1))
                            : number(selector, (int64_t)(byte * UINT64_C(0x0101010101010101)));
  for (unsigned i = 0, count = cover(size, pieces); i < count; i++)
    emit_store(selector, pieces[i], to, value);
}

void select_block_operation(struct selector *selector, LLVMValueRef call, enum known known) {
  bool is_fill = known == KNOWN_MEMSET || known == KNOWN_MEMSET_INLINE;
  mir_id arguments[3];
  for (unsigned i = 0; i < 3; i++)
    arguments[i] = extended(selector, LLVMGetOperand(call, i), 8, false);
  int64_t size, byte;
  bool is_short = is_number(selector, arguments[2], &size) && (uint64_t)size <= LONGEST_INLINE;
  if (is_short && !is_fill) {
    struct address to = address_of(selector, LLVMGetOperand(call, 0));
    emit_memory_copy(selector, to, address_of(selector, LLVMGetOperand(call, 1)), (uint64_t)size);
  } else if (is_short && is_number(selector, arguments[1], &byte)) {
    emit_fill(selector, address_of(selector, LLVMGetOperand(call, 0)), (uint8_t)byte,
              (uint64_t)size);
  } else {
    const char *name = known == KNOWN_MEMMOVE ? "memmove" : "memcpy";
    emit_library_call(selector, is_fill ? "memset" : name, arguments, COUNT_OF(arguments));
  }
}
