/* Reads the files of a command line, tells what each holds, and has clang translate C. */
#include "src/cli/cli.h"
#include "src/ir/file_kinds.h"

#include <ar.h>
#include <elf.h>
#include <string.h>
#include <sys/stat.h>

static bool starts_with(struct bytes contents, size_t at, const char *prefix) {
  return has_prefix(contents.at + at, contents.count - at, prefix);
}

/* Both languages have block comments. */
static size_t first_word(struct bytes text) {
  size_t at = start_of_text(text.at, text.count);
  for (;;) {
    while (at < text.count && text.at[at] && strchr(" \t\r\n", text.at[at]))
      at++;
    const uint8_t *end =
        starts_with(text, at, "/*") ? memmem(text.at + at, text.count - at, "*/", 2) : NULL;
    if (!end)
      return at;
    at = (size_t)(end + 2 - text.at);
  }
}

/* The name decides only when the first word does not. */
static enum input_kind kind_of(const char *path, struct bytes contents) {
  static const char *const of_ir[] = {
      ";", "@", "%", "!", "$", "define ", "declare ", "target ", "source_filename"};
  static const char *const of_c[] = {
      "#",     "//",    "typedef ", "struct ", "static ", "extern ",   "const ", "enum ",  "union ",
      "void ", "char ", "short ",   "int ",    "long ",   "unsigned ", "float ", "double "};
  if (starts_with(contents, 0, ELFMAG) || starts_with(contents, 0, ARMAG) ||
      starts_with(contents, 0, "!<thin>\n"))
    return INPUT_BINARY;
  if (is_bitcode(contents.at, contents.count))
    return INPUT_IR;
  size_t at = first_word(contents);
  for (size_t i = 0; i < COUNT_OF(of_ir); i++)
    if (starts_with(contents, at, of_ir[i]))
      return INPUT_IR;
  for (size_t i = 0; i < COUNT_OF(of_c); i++)
    if (starts_with(contents, at, of_c[i]))
      return INPUT_C;
  if (ends_with(path, ".so"))
    return INPUT_BINARY;
  return ends_with(path, ".c") || ends_with(path, ".C") ? INPUT_C : INPUT_IR;
}

/* clang's own passes would lose references, so it only translates. */
static void translate_c(struct invocation *invocation, struct input *input, const char *extra) {
  struct arena *arena = invocation->arena;
  const char *bitcode = temporary_file(arena, input->path, ".bc");
  const char *rules = temporary_file(arena, input->path, ".d");
  unsigned level = invocation->options.optimization;
  /* Without optimization clang marks each function as not to be inlined. */
  if (invocation->command == COMMAND_PROTECT && !level)
    level = 2;
  /* clang takes a name that starts with @ for that of a file of options. */
  const char *path = arena_format(arena, "%s%s", *input->path == '@' ? "./" : "", input->path);
  string_array words = {0};
  ADD_WORDS(arena, words, STILLPOINT_CLANG, "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes",
            "-fomit-frame-pointer", "-fms-extensions", arena_format(arena, "-O%u", level));
  if (!invocation->options.executable)
    ADD_WORDS(arena, words, "-fPIC");
  if (invocation->options.target)
    ADD_WORDS(arena, words, "-target", invocation->options.target);
  if (invocation->depfile)
    ADD_WORDS(arena, words, "-MD", "-MP", "-MF", rules, "-MQ", invocation->output);
  if (extra)
    ADD_WORDS(arena, words, extra, "-w");
  add_words(arena, &words, invocation->for_clang.at, invocation->for_clang.count);
  ADD_WORDS(arena, words, "-isystem", installed_file(arena, STILLPOINT_HEADERS), "-x", "c",
            input->was_stream ? "-" : path, "-o", bitcode);
  run_tool(arena, words, input->was_stream ? input->path : NULL);
  struct bytes module = read_file(arena, bitcode);
  input->source.data = module.at;
  input->source.size = module.count;
  if (invocation->depfile) {
    struct bytes text = read_file(arena, rules);
    put_bytes(&invocation->dependencies, text.at, text.count);
  }
}

static void put_for_make(struct bytes *rules, const char *path, const char *after) {
  for (; *path; path++)
    put_text(rules, "%s%c", *path == '$' ? "$" : strchr(" \t#:", *path) ? "\\" : "", *path);
  put_text(rules, "%s", after);
}

static bool is_same_file(const char *path, const struct stat *file) {
  struct stat status;
  return path && strcmp(path, "-") != 0 && !stat(path, &status) && status.st_dev == file->st_dev &&
         status.st_ino == file->st_ino;
}

/* Only IR may take the place of the IR that it came from. */
static void refuse_to_overwrite(const struct invocation *invocation, const struct input *input,
                                const struct stat *file) {
  bool may_replace = input->kind == INPUT_IR && (invocation->command == COMMAND_REWRITE ||
                                                 invocation->command == COMMAND_PROTECT);
  if (is_same_file(invocation->depfile, file) ||
      (!may_replace && is_same_file(invocation->output, file)))
    fail(EXIT_BAD_USAGE, "an output would overwrite the input %s", input->path);
}

static struct input read_input(struct invocation *invocation, const char *path) {
  struct arena *arena = invocation->arena;
  bool is_standard = !strcmp(path, "-");
  if (path[0] == '-' && !is_standard)
    return (struct input){INPUT_LINKER_OPTION, path};
  struct bytes contents = read_file(arena, path);
  struct input input = {kind_of(path, contents),
                        path,
                        contents,
                        {NULL, is_standard ? "<stdin>" : path, contents.at, contents.count}};
  if (invocation->command == COMMAND_MAPS)
    return input;
  struct stat status;
  input.was_stream = is_standard || stat(path, &status) || !S_ISREG(status.st_mode);
  if (!input.was_stream)
    refuse_to_overwrite(invocation, &input, &status);
  if (input.was_stream && input.kind != INPUT_IR) {
    input.path = temporary_file(arena, "stdin", "");
    write_file(arena, input.path, contents.at, contents.count, false);
  }
  if (input.kind == INPUT_C) {
    translate_c(invocation, &input, NULL);
  } else if (invocation->depfile && !input.was_stream) {
    put_for_make(&invocation->dependencies, invocation->output, ": ");
    put_for_make(&invocation->dependencies, path, "\n");
  }
  return input;
}

input_array read_inputs(struct invocation *invocation) {
  input_array inputs = {0};
  EACH (path, invocation->inputs)
    PUSH(invocation->arena, inputs, read_input(invocation, *path));
  return inputs;
}

bool add_positions_to_c(struct invocation *invocation, input_array *inputs) {
  bool changed = false;
  EACH (input, *inputs)
    if (input->kind == INPUT_C && !invocation->options.debug_text) {
      translate_c(invocation, input, "-gline-tables-only");
      changed = true;
    }
  return changed;
}

void write_depfile(const struct invocation *invocation) {
  if (invocation->depfile)
    write_file(invocation->arena, invocation->depfile, invocation->dependencies.at,
               invocation->dependencies.count, false);
}
