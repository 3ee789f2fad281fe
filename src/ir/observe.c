#include "src/ir/observe.h"

#include <string.h>
#include <time.h>

static const char *const names[PASSES] = {
#define PASS(identifier, name) name,
#include "src/ir/passes.def"
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool prints_after(const struct module *module, enum pass pass) {
  const char *asked = module->options->print_after;
  return asked && pass < PASS_ENCODE && (!strcmp(asked, names[pass]) || !strcmp(asked, "all"));
}

void begin_observing(struct module *module) {
  if (!observes_passes(module))
    return;
  bool is_known = !module->options->print_after;
  for (enum pass pass = 0; pass < PASSES; pass++)
    is_known |= prints_after(module, pass);
  if (!is_known)
    refuse(module, NULL, "there is no pass '%s' to print after", module->options->print_after);
  module->last_pass_ended = now();
}

bool is_shown(const struct module *module, LLVMValueRef function) {
  return !module->options->function || !strcmp(module->options->function, name_of(function));
}

bool observe_pass(struct module *module, enum pass pass, LLVMValueRef function) {
  double time = now();
  module->pass_seconds[pass] += time - module->last_pass_ended;
  module->last_pass_ended = time;
  if (!prints_after(module, pass) || (function && !is_shown(module, function)))
    return false;
  put_text(&module->notes, "; after %s\n", names[pass]);
  return true;
}

void observe_ir(struct module *module, enum pass pass, LLVMValueRef function) {
  if (!function && module->options->function)
    function = LLVMGetNamedFunction(module->ir, module->options->function);
  if (!observe_pass(module, pass, function))
    return;
  char *text = function ? LLVMPrintValueToString(function) : LLVMPrintModuleToString(module->ir);
  put_text(&module->notes, "%s\n", text);
  LLVMDisposeMessage(text);
  module->last_pass_ended = now();
}

void end_observing(struct module *module) {
  if (!module->options->time_passes)
    return;
  observe_pass(module, PASS_WRITE, NULL);
  double total = 0;
  for (enum pass pass = 0; pass < PASSES; pass++)
    total += module->pass_seconds[pass];
  put_text(&module->notes, "passes on %s:\n", module->name);
  for (enum pass pass = 0; pass < PASSES; pass++)
    if (module->pass_seconds[pass] > 0)
      put_text(&module->notes, "  %-9s %10.3f ms %5.1f%%\n", names[pass],
               module->pass_seconds[pass] * 1e3, module->pass_seconds[pass] / total * 100);
  put_text(&module->notes, "  %-9s %10.3f ms\n", "total", total * 1e3);
}
