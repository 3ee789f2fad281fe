#include "runtime/roots/stacks.h"

#include "runtime/roots/threads.h"
#include "runtime/support/public.h"

#include <stdlib.h>

struct sp_link *sp_suspended_stacks;
uintptr_t sp_mark_targets[SP_MARK_COUNT + 1];

pthread_mutex_t sp_stacks_lock = PTHREAD_MUTEX_INITIALIZER;

void sp_stack_clear(struct sp_stack *stack) {
  free(stack->standing.items);
  free(stack->marks.items);
}

struct sp_stack *sp_stack_new(void) {
  sp_ensure_running();
  struct sp_stack *stack = sp_zeroed(1, sizeof *stack);
  pthread_mutex_lock(&sp_stacks_lock);
  sp_link(&sp_suspended_stacks, &stack->link);
  pthread_mutex_unlock(&sp_stacks_lock);
  return stack;
}

void sp_stack_free(struct sp_stack *stack) {
  if (!stack)
    return;
  sp_ensure_running();
  pthread_mutex_lock(&sp_stacks_lock);
  sp_unlink(&stack->link);
  pthread_mutex_unlock(&sp_stacks_lock);
  sp_stack_clear(stack);
  free(stack);
}

/* The thread's list of clean-up handlers leads into the stack, so it goes with it. */
struct suspension {
  struct sp_stack *stack;
  sp_leaving *handlers;
};

static void resume(const struct suspension *suspension) {
  suspension->stack->top = NULL;
  sp_set_innermost_leaving(suspension->handlers);
}

SP_OWN_FRAME void *sp_enter_suspend(struct sp_stack *stack, void *(*function)(void *),
                                    void *argument, struct sp_context *caller) {
  __attribute__((cleanup(resume))) struct suspension suspension = {stack, sp_innermost_leaving()};
  sp_set_innermost_leaving(NULL);
  suspension.stack->top = caller;
  stack->settled = false;
  stack->marks.count = stack->marks_set = 0;
  return sp_stack_base(function, argument);
}

void *sp_stack_base(void *(*function)(void *), void *argument) {
  return sp_bridge(function, argument, NULL);
}

#if SP_MARK_COUNT
/* A shadow stack would refuse the changed address. Without one, the instruction does nothing. */
static bool has_shadow_stack(void) {
  uintptr_t pointer = 0;
  __asm__("rdsspq %0" : "+r"(pointer));
  return pointer;
}

/* A stub stands for one return address for good, on every stack. */
void sp_set_mark(uintptr_t sp) {
  enum { PROBES = 16 };
  uintptr_t *slot = (uintptr_t *)sp - 1;
  size_t index = *slot * UINT64_C(0x9E3779B97F4A7C15) >> 32;
  for (unsigned i = 0; i < PROBES && !has_shadow_stack(); i++) {
    index = (index + 1) % SP_MARK_COUNT;
    if (!sp_mark_targets[index] || sp_mark_targets[index] == *slot) {
      sp_mark_targets[index] = *slot;
      *slot = (uintptr_t)sp_mark_stubs + index * SP_MARK_SIZE + SP_MARK_ENTRY;
      return;
    }
  }
}
#else
void sp_set_mark(uintptr_t sp) {
  (void)sp;
}
#endif
