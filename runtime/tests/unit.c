#include "runtime/tests/unit.h"

#include "abi/unit.h"
#include "runtime/heap/mutator.h"
#include "runtime/heap/remembered.h"

#include "runtime/support/public.h"

#ifndef UNIT_VERSION
#define UNIT_VERSION 1
#endif

#define TEXT(value) #value
#define EXPANDED_TEXT(value) TEXT(value)

uint8_t map[MAP_SIZE + 1];
uintptr_t roots[ROOT_COUNT];
uint32_t compressed_roots[ROOT_COUNT];
const uint32_t unit_flags = UNIT_FLAGS;

/* One slot is listed twice, as a linker may leave it. */
__attribute__((used)) struct sp_root_run root_runs[3] = {
    {roots, 0, ROOT_COUNT, 8, 0},
    {roots, 8, 1, 8, 0},
    {compressed_roots, 0, ROOT_COUNT, 4, SP_RUN_COMPRESSED},
};

// clang-format off
__asm__(".pushsection " SP_NOTE_SECTION ", \"a\", %note\n"
        ".balign 4\n"
        ".long 11, 20, " EXPANDED_TEXT(UNIT_VERSION) "\n"
        ".asciz \"" SP_NOTE_NAME "\"\n"
        ".balign 4\n"
        ".long " EXPANDED_TEXT(UNIT_FLAGS) "\n"
        ".long map - ., map + " EXPANDED_TEXT(MAP_SIZE) " - .\n"
        ".long root_runs - ., root_runs + 3 * 32 - .\n"
        ".popsection");
// clang-format on

uintptr_t reference_tag(void) {
  return (unit_flags & SP_UNIT_EVEN_INTS) != 0;
}

static unsigned shift(void) {
  return unit_flags & (SP_UNIT_EVEN_INTS | SP_UNIT_ODD_INTS) ? 0 : SP_COMPRESSED_SHIFT;
}

uint32_t compress(uintptr_t value) {
  return value ? (uint32_t)((value - sp_mutator.heap_base) >> shift()) : 0;
}

uintptr_t decompress(uint32_t value) {
  return value ? sp_mutator.heap_base + ((uintptr_t)value << shift()) : 0;
}

uintptr_t new_object(size_t refs, size_t bytes, bool compressed) {
  size_t size =
      SP_HEADER_SIZE + sp_round_up(refs * (compressed ? 4 : 8), 8) + sp_round_up(bytes, 8);
  intptr_t object = sp_mutator.cursor - (intptr_t)size;
  if (refs >= SP_INLINE_LIMIT || bytes >= SP_INLINE_LIMIT || object < SP_PEEK(&sp_mutator.limit))
    return (uintptr_t)(compressed ? sp_alloc_compressed : sp_alloc)(refs, bytes);
  sp_mutator.cursor = object;
  sp_word(object)[-1] = SP_HEADER_MARK | size | refs << SP_HEADER_REFS_SHIFT |
                        (compressed ? SP_HEADER_COMPRESSED : 0);
  return object + reference_tag();
}

void add_ballast(struct sp_handle **list, size_t bytes) {
  uintptr_t object = new_object(1, bytes, false);
  *sp_word(object - reference_tag()) = *list ? (uintptr_t)sp_handle_get(*list) : 0;
  sp_handle_free(*list);
  *list = sp_handle_new((void *)object);
}

void store_full(uintptr_t *slot, uintptr_t value) {
  *slot = value;
  if (unit_flags & SP_UNIT_BARRIERS && (uintptr_t)slot < sp_mutator.young_start &&
      value >= sp_mutator.young_start)
    sp_remember_slot((uintptr_t)slot, 8);
}

void store_compressed(uint32_t *slot, uint32_t value) {
  *slot = value;
  if (unit_flags & SP_UNIT_BARRIERS && (uintptr_t)slot < sp_mutator.young_start &&
      value >= sp_mutator.young_start_compressed)
    sp_remember_slot((uintptr_t)slot, 4);
}
