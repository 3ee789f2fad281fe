#include "src/driver/job.h"

#include "src/ir/observe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *name_of_source(const struct stillpoint_source *source) {
  size_t length;
  const char *name = source->name;
  if (!name && source->module)
    name = LLVMGetModuleIdentifier(source->module, &length);
  return name && *name ? name : "<module>";
}

void set_output(struct module *module, struct stillpoint_result *result,
                const struct bytes *output) {
  result->data = malloc((size_t)output->count + 1);
  if (!result->data)
    longjmp(module->escape, 1);
  result->size = output->count;
  if (output->count)
    memcpy(result->data, output->at, output->count);
  result->data[output->count] = '\0';
}

static void check_options(struct module *module) {
  const struct stillpoint_options *options = module->options;
  const struct {
    const char *name;
    unsigned value, last;
  } ranges[] = {{"optimization", options->optimization, 3},
                {"output", options->output, STILLPOINT_GRAPH},
                {"backend", options->backend, STILLPOINT_BACKEND_LLVM},
                {"collector", options->collector, STILLPOINT_COLLECTOR_EXTERNAL},
                {"stackmap", options->stackmap, STILLPOINT_STACKMAP_LLVM},
                {"roots", options->roots, STILLPOINT_ROOTS_STACK},
                {"tagging", options->tagging, STILLPOINT_TAGGING_ODD_INTS},
                {"polls", options->polls, STILLPOINT_POLLS_NONE}};
  for (size_t i = 0; i < COUNT_OF(ranges); i++)
    if (ranges[i].value > ranges[i].last)
      refuse(module, NULL, "the option '%s' is %u, and can be at most %u", ranges[i].name,
             ranges[i].value, ranges[i].last);
}

static bool attempt(struct module *module, struct job *job, struct stillpoint_result *result) {
  if (setjmp(module->escape))
    return false;
  check_options(module);
  begin_observing(module);
  job->run(module, job, result);
  return true;
}

static bool lacks_text_positions(const struct module *module) {
  bool names_instruction = false;
  for (unsigned i = 0; i < module->error_count; i++)
    names_instruction |= module->errors[i].function && module->errors[i].code;
  return names_instruction && module->text && module->ir && !module->options->debug_text &&
         !LLVMGetNamedMetadataNumOperands(module->ir, "llvm.dbg.cu");
}

/* Changes the job if a failed attempt calls for another: with LLVM's back end, or, to make the
 * errors clear, with the names or the positions that were not read. */
static bool should_try_again(const struct module *module, struct job *job) {
  if (!module->refused || !module->ir)
    return false;
  if (module->lacks_native_support && job->options.backend == STILLPOINT_BACKEND_DEFAULT &&
      job->options.output != STILLPOINT_MACHINE_IR) {
    job->options.backend = STILLPOINT_BACKEND_LLVM;
    return true;
  }
  if (lacks_text_positions(module))
    return job->options.debug_text = true;
  bool lacked_names = !job->keeps_names && !job->source.module &&
                      LLVMContextShouldDiscardValueNames(module->context);
  job->keeps_names = true;
  return lacked_names;
}

static void print_error(FILE *out, const struct stillpoint_error *error) {
  fputs(error->file, out);
  if (error->line)
    fprintf(out, ":%u:%u", error->line, error->column);
  fputs(": error: ", out);
  if (error->function)
    fprintf(out, "in @%s: ", error->function);
  fprintf(out, "%s\n", error->cause);
  if (error->code)
    fprintf(out, "  %s\n", error->code);
}

enum { STRINGS_OF_ERROR = 4 };
#define STRINGS_OF(error) {&(error).file, &(error).function, &(error).code, &(error).cause}

/* The list and its strings are one block. */
static void hand_over_errors(const struct stillpoint_error *errors, size_t count,
                             struct stillpoint_result *result) {
  size_t size = count * sizeof *errors;
  for (size_t i = 0; i < count; i++) {
    const char *const *strings[] = STRINGS_OF(errors[i]);
    for (size_t k = 0; k < STRINGS_OF_ERROR; k++)
      size += *strings[k] ? strlen(*strings[k]) + 1 : 0;
  }
  struct stillpoint_error *list = malloc(size + 1);
  FILE *text = list ? open_memstream(&result->errors, &size) : NULL;
  if (!text) {
    free(list);
    return;
  }
  char *next = (char *)(list + count);
  for (size_t i = 0; i < count; i++) {
    list[i] = errors[i];
    const char **strings[] = STRINGS_OF(list[i]);
    for (size_t k = 0; k < STRINGS_OF_ERROR; k++) {
      const char *original = *strings[k];
      if (original) {
        *strings[k] = next;
        next = stpcpy(next, original) + 1;
      }
    }
    print_error(text, &list[i]);
  }
  fclose(text);
  result->error_list = list;
  result->error_count = count;
}

bool fail_at_once(const char *name, const char *cause, struct stillpoint_result *result) {
  *result = (struct stillpoint_result){0};
  hand_over_errors(&(struct stillpoint_error){name, .cause = cause}, 1, result);
  return false;
}

bool run_job(struct job *job, struct stillpoint_result *result) {
  *result = (struct stillpoint_result){0};

  struct module module;
  bool succeeded;
  for (;;) {
    module_open(&module, name_of_source(&job->source), &job->options);
    module.keeps_names = job->keeps_names;
    module.is_for_jit = job->is_for_jit;
    succeeded = attempt(&module, job, result);
    if (succeeded || !should_try_again(&module, job))
      break;
    module_close(&module);
  }
  if (!succeeded && module.refused)
    hand_over_errors(module.errors, module.error_count, result);
  else if (!succeeded)
    fail_at_once(module.name, "out of memory", result);
  if (module.notes.count)
    result->notes = strdup((const char *)module.notes.at);
  if (!job->options.exits_next || job->source.module)
    module_close(&module);
  return succeeded;
}

void stillpoint_result_free(struct stillpoint_result *result) {
  free(result->data);
  free(result->errors);
  free(result->notes);
  free(result->error_list);
  *result = (struct stillpoint_result){0};
}
