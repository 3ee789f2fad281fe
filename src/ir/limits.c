/* The limits of docs/command.md that keep LLVM's recursion, and our lowering, within bounds. */
#include "src/ir/limits.h"

#include "src/ir/text.h"
#include "src/ir/types.h"

#include <string.h>

enum { DEEPEST_NESTING = 1000, LARGEST_VALUE = 1 << 20, WIDEST_INTEGER = 1 << 16 };

struct named_type {
  struct text_line definition; /* to the end of its last line */
  unsigned brackets;           /* how deep its own go */
  unsigned depth;              /* 0 until it is known, or being found */
};

struct type_names {
  struct module *module;
  ARRAY(struct named_type) types;
  struct table by_hash;
};

static _Noreturn void refuse_nesting(struct module *module, struct text_line line,
                                     const char *what) {
  const char *cause = arena_format(&module->arena, "%s nest more than %d deep, which is the limit",
                                   what, DEEPEST_NESTING);
  add_error(module,
            (struct stillpoint_error){module->name, line.number, line.column, .cause = cause});
  stop_if_reported(module);
  __builtin_unreachable();
}

/* Moves past a name that starts with its sigil. */
static const void *hash_name(const char **at, const char *end) {
  uint64_t hash = 0;
  ++*at;
  bool is_quoted = *at < end && **at == '"';
  for (*at += is_quoted; *at < end && (is_quoted ? **at != '"' : is_in_name(**at)); ++*at)
    hash = hash_mix(hash, (unsigned char)**at);
  *at += is_quoted && *at < end;
  return (const void *)(hash | 1);
}

/* A star makes a pointer in older IR, which nests nothing. */
static unsigned depth_of(struct type_names *names, struct named_type *type, unsigned level) {
  if (type->depth)
    return type->depth;
  unsigned own = type->depth = MAX(type->brackets, 1);
  const char *at = type->definition.start, *end = type->definition.end;
  for (hash_name(&at, end); level <= DEEPEST_NESTING && (at = memchr(at, '%', end - at));) {
    uint32_t member = table_get_index(&names->by_hash, hash_name(&at, end));
    unsigned below = member == NONE || (at < end && *at == '*')
                         ? 0
                         : depth_of(names, &names->types.at[member], level + own);
    type->depth = MAX(type->depth, below + own);
  }
  if (MAX(level, type->depth) > DEEPEST_NESTING)
    refuse_nesting(names->module, type->definition, "named types");
  return type->depth;
}

void check_nesting(struct module *module) {
  struct type_names names = {module, .by_hash.arena = &module->scratch};
  bool is_in_type = false;
  for (struct scanner scanner = {module->text, module->text + module->text_size};
       scanner.at < scanner.end;) {
    bool is_outside = !scanner.depth;
    scanner.deepest = 0;
    struct text_line line = next_line(&scanner);
    if (scanner.deepest > DEEPEST_NESTING)
      refuse_nesting(module, line, "brackets");
    if (is_outside)
      is_in_type = line.start < line.end && *line.start == '%';
    if (is_outside && is_in_type) {
      const char *name = line.start;
      table_set_index(&names.by_hash, hash_name(&name, line.end), names.types.count);
      PUSH(&module->scratch, names.types, {line});
    }
    if (is_in_type) {
      LAST(names.types).definition.end = line.end;
      LAST(names.types).brackets = MAX(LAST(names.types).brackets, (unsigned)scanner.deepest);
    }
  }
  for (uint32_t i = 0; i < names.types.count; i++)
    depth_of(&names, &names.types.at[i], 1);
}

static void check_size(struct module *module, LLVMValueRef instruction, LLVMTypeRef type) {
  if (is_integer(lane_type(type)) && LLVMGetIntTypeWidth(lane_type(type)) > WIDEST_INTEGER)
    refuse(module, instruction, "an integer is wider than %d bits, which is the limit",
           WIDEST_INTEGER);
  if ((is_aggregate(type) || is_vector(type)) && LLVMTypeIsSized(type) &&
      size_of(module, type) > LARGEST_VALUE)
    refuse(module, instruction,
           "a value is larger than 1 MB, which is the limit; copy it with llvm.memcpy");
}

void check_value_sizes(struct module *module, LLVMValueRef instruction) {
  check_size(module, instruction, LLVMTypeOf(instruction));
  for (int i = LLVMGetNumOperands(instruction); i-- > 0;)
    check_size(module, instruction, LLVMTypeOf(LLVMGetOperand(instruction, i)));
}
