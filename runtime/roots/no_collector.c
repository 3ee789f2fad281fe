/* For a collector that keeps nothing for each thread. The linker takes this file only if the
 * program has no definitions of its own. */
#include "runtime/roots/exports.h"
#include "runtime/roots/threads.h"

__attribute__((weak)) void sp_collector_attach(void) {}
__attribute__((weak)) void sp_collector_detach(struct sp_mutator *mutator) {
  (void)mutator;
}

__attribute__((weak)) const struct sp_export sp_collector_exports[] = {{0}};
__attribute__((weak)) bool sp_collector_reaches_compressed(void) {
  return true;
}
