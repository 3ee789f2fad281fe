/* Sets the variables that emitted code reads, before the program starts. */
#include <sys/resource.h>

#include "value.h"

/* A closure has plain data between its references, which sp_alloc cannot describe. */
sp_layout_id sprig_closure_layout;

/* Each function checks the stack on entry, so that endless recursion is an error like any other.
 * Half of the stack is left for the process's arguments, the collector and the unwinder. */
char *sprig_stack_limit;

__attribute__((constructor)) static void start(void) {
  static const uint64_t first_slot[] = {1};
  sprig_closure_layout = sp_define_layout(&(struct sp_layout){
      .size = sizeof(Value) + sizeof(void *),
      .references = first_slot,
      .element_size = sizeof(Value),
      .element_references = first_slot,
  });

  const rlim_t most = (rlim_t)1 << 28;
  struct rlimit stack;
  getrlimit(RLIMIT_STACK, &stack);
  rlim_t size = stack.rlim_cur < most ? stack.rlim_cur : most;
  sprig_stack_limit = (char *)__builtin_frame_address(0) - size / 2;
}
