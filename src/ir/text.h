/* What we read from IR text ourselves, since LLVM's parser keeps no positions and sets no limits.
 */
#ifndef STILLPOINT_IR_TEXT_H
#define STILLPOINT_IR_TEXT_H

#include "src/ir/module.h"

/* A line, from its first word to its end. */
struct text_line {
  const char *start, *end;
  unsigned number, column;
};
typedef ARRAY(struct text_line) line_array;

/* Starts with its first two fields set. */
struct scanner {
  const char *at, *end;
  unsigned number;
  int depth, deepest; /* of brackets */
};

struct text_line next_line(struct scanner *scanner);
bool is_in_name(char letter);

/* For each function that the text defines, in order: its `define` line, and then the first line of
 * each instruction. Several instructions on one line count as one. */
typedef ARRAY(line_array) body_array;
body_array find_bodies(struct module *module, const char *text, size_t size);

/* Gives each instruction its place in `module->text` as debug info, unless the module has some. */
void add_text_positions(struct module *module);

/* The line of `module->text` that defines or declares a global; its number is 0 if there is none.
 */
struct text_line find_global(const struct module *module, const char *name);

#endif
