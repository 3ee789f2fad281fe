/* One function's finished code, as a back end hands it to the object. */
#ifndef STILLPOINT_OBJECT_CODE_H
#define STILLPOINT_OBJECT_CODE_H

#include "src/maps/records.h"
#include "src/object/object.h"

/* The call between the two offsets unwinds to `pad`. */
struct call_site {
  uint32_t start, end;
  uint32_t pad; /* an offset in the function */
  LLVMValueRef landing_pad;
};

struct label {
  uint32_t symbol, offset;
};

/* The code from this offset on comes from the instruction. */
struct code_origin {
  uint32_t offset;
  LLVMValueRef instruction;
};

/* Where a variable's value is between two offsets: in a register with a DWARF number, or in a slot
 * at a distance from the frame address; or it is a number, or such an address itself. */
struct code_place {
  const struct derivation *derivation;
  uint32_t from, to;
  enum { PLACE_REGISTER, PLACE_SLOT, PLACE_NUMBER, PLACE_FRAME_ADDRESS } kind;
  int64_t number;
};

/* All its arrays are in the arena of its bytes. */
struct code {
  LLVMValueRef function;
  struct bytes bytes; /* the instructions, then their constants and jump tables */
  uint32_t size;      /* of the instructions */
  ARRAY(struct relocation) relocations;
  ARRAY(struct label) labels;
  struct bytes unwind; /* DWARF call frame instructions, from the state at a function's entry */
  ARRAY(struct call_site) call_sites; /* of the invokes, in order */
  value_array caught_types;           /* a type's selector value is its position here, plus 1 */
  struct map_records map;

  /* Only with debug info. */
  struct variables *variables;
  ARRAY(struct code_origin) origins;
  ARRAY(struct code_place) places;
};

/* The value that a landing pad gets as its selector when it catches this type. */
uint32_t selector_for_type(struct module *module, struct code *code, LLVMValueRef type);

/* Adds the code with its unwind entry, exception table and stack map. */
void emit_code(struct object *object, struct code *code);

/* Adds the one table of all the functions, if their maps were to be in LLVM's format. */
void emit_version_3(struct object *object);

/* Requires: the code is in the section. */
void emit_unwind_entry(struct object *object, struct code *code, uint32_t section);

#endif
