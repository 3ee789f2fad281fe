#include "runtime/roots/compact_source.h"

#include "runtime/support/fatal.h"

#include <stdlib.h>

struct function {
  uintptr_t start, end;
  const uint8_t *entry, *entry_end;
};

static SP_VECTOR(struct function) functions; /* in address order */

static _Noreturn void damaged(const uint8_t *entry) {
  sp_fatal("the stack map at %s is damaged", sp_describe_code((uintptr_t)entry));
}

static int compare_functions(const void *left, const void *right) {
  const struct function *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

void sp_compact_index(const struct sp_units *units) {
  functions.count = 0;
  for (size_t i = 0; i < units->images.count; i++) {
    const struct sp_image *image = &units->images.items[i];
    for (const uint8_t *entry = image->maps, *next; entry < image->maps_end; entry = next) {
      struct sp_map_reader reader;
      next = sp_map_open(&reader, entry, image->maps_end);
      if (!next)
        damaged(entry);
      uintptr_t start = (uintptr_t)entry + reader.function;
      SP_PUSH(functions, (struct function){start, start + reader.code_size, entry, next});
    }
  }
  if (functions.count)
    qsort(functions.items, functions.count, sizeof *functions.items, compare_functions);
}

/* A call may be a function's last instruction, so its end counts and its start does not. */
static int compare_return_address(const void *key, const void *element) {
  uintptr_t pc = *(const uintptr_t *)key;
  const struct function *function = element;
  return (pc > function->end) - (pc <= function->start);
}

static void read_facts(const struct function *function, uintptr_t pc, sp_facts *facts) {
  struct sp_map_reader reader;
  sp_map_open(&reader, function->entry, function->entry_end);
  facts->count = 0;
  for (uint64_t i = 0; i < reader.fixed_count + reader.varying_count; i++)
    SP_PUSH(*facts, sp_map_read_fact(&reader));

  bool *holds = sp_zeroed(reader.varying_count + 1, sizeof *holds);
  bool found = false;
  for (uint64_t i = 0; i < reader.record_count && !found; i++)
    found = sp_map_read_record(&reader, holds) == pc - function->start;
  if (reader.damaged)
    damaged(function->entry);
  if (!found)
    sp_fatal("a collection began under the call before %s, which is not a safepoint; a function "
             "that is declared gc-leaf-function, or a signal handler, must not allocate or collect",
             sp_describe_code(pc));

  facts->count = reader.fixed_count;
  for (uint64_t i = 0; i < reader.varying_count; i++)
    if (holds[i])
      facts->items[facts->count++] = facts->items[reader.fixed_count + i];
  free(holds);
}

uintptr_t sp_compact_find(uintptr_t pc, sp_facts *facts) {
  if (!functions.count)
    return 0;
  const struct function *function = bsearch(&pc, functions.items, functions.count,
                                            sizeof *functions.items, compare_return_address);
  if (!function)
    return 0;
  read_facts(function, pc, facts);
  return function->start;
}
