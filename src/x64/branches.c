/* Gives each branch its shortest form, and joins the bytes between them into the final code. */
#include "src/x64/assembler.h"

enum { SHORT = 2, LONG_JUMP = 5, LONG_BRANCH = 6, LOOP_ALIGNMENT = 16, LITERAL_ALIGNMENT = 16 };

/* Each round can push more branches out of reach, so after this many all are made long. */
enum { MOST_ROUNDS = 10 };

uint32_t new_label(struct assembler *assembler) {
  PUSH(assembler->arena, assembler->labels, {0});
  return assembler->labels.count - 1;
}

void bind_label(struct assembler *assembler, uint32_t label) {
  assembler->labels.at[label] = here(assembler);
}

void put_branch(struct assembler *assembler, unsigned condition, uint32_t label) {
  PUSH(assembler->arena, assembler->flexibles,
       {assembler->bytes.count, label, (uint8_t)condition, SHORT, 0});
}

void put_loop_alignment(struct assembler *assembler) {
  PUSH(assembler->arena, assembler->flexibles, {assembler->bytes.count, NONE, ALWAYS, 0, 0});
}

static int64_t distance(const struct assembler *assembler, const struct flexible *branch) {
  return (int64_t)offset_of(assembler, assembler->labels.at[branch->label]) -
         (branch->offset + branch->growth + branch->size);
}

void relax(struct assembler *assembler) {
  /* An empty one at the end gives the marks after the last branch their growth. */
  PUSH(assembler->arena, assembler->flexibles, {assembler->bytes.count, NONE, 0, 0, 0});
  bool changed = true;
  for (unsigned round = 0; changed; round++) {
    uint32_t growth = 0;
    EACH (flexible, assembler->flexibles) {
      flexible->growth = growth;
      if (flexible->label == NONE && flexible->condition == ALWAYS)
        flexible->size = -(flexible->offset + growth) % LOOP_ALIGNMENT;
      growth += flexible->size;
    }
    changed = false;
    EACH (branch, assembler->flexibles)
      if (branch->label != NONE && branch->size == SHORT &&
          (round >= MOST_ROUNDS ||
           distance(assembler, branch) != (int8_t)distance(assembler, branch))) {
        branch->size = branch->condition == ALWAYS ? LONG_JUMP : LONG_BRANCH;
        changed = true;
      }
  }
}

static void put_flexible(const struct assembler *assembler, const struct flexible *flexible,
                         struct bytes *out) {
  if (flexible->label == NONE) {
    put_nops(out, flexible->size);
    return;
  }
  if (flexible->size == LONG_BRANCH)
    put_byte(out, 0x0f);
  if (flexible->condition == ALWAYS)
    put_byte(out, flexible->size == SHORT ? 0xeb : 0xe9);
  else
    put_byte(out, (flexible->size == SHORT ? 0x70 : 0x80) + flexible->condition);
  put_number(out, (uint64_t)distance(assembler, flexible), flexible->size == SHORT ? 1 : 4);
}

uint32_t assemble(const struct assembler *assembler, const struct bytes *literals,
                  struct code *code) {
  struct bytes *out = &code->bytes;
  RESERVE(out->arena, *out,
          (size_t)assembler->bytes.count + LAST(assembler->flexibles).growth + LITERAL_ALIGNMENT +
              literals->count);
  uint32_t done = 0;
  EACH (flexible, assembler->flexibles) {
    put_bytes(out, assembler->bytes.at + done, flexible->offset - done);
    done = flexible->offset;
    put_flexible(assembler, flexible, out);
  }
  code->size = out->count;
  while (literals->count && out->count % LITERAL_ALIGNMENT)
    put_byte(out, x64_encodings[X_BREAKPOINT].bytes);
  uint32_t pool = out->count;
  put_bytes(out, literals->at, literals->count);
  EACH (fixup, assembler->fixups) {
    uint32_t offset = offset_of(assembler, fixup->mark);
    if (fixup->type == R_X86_64_NONE)
      store_number(out->at + offset, pool + fixup->addend - offset, 4);
    else
      PUSH(out->arena, code->relocations, {offset, fixup->type, fixup->symbol, fixup->addend});
  }
  return pool;
}
