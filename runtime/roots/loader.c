#include "runtime/roots/loader.h"

#include "runtime/roots/threads.h"

#include <dlfcn.h>
#include <sched.h>

static atomic_bool is_taken;
static SP_THREAD_LOCAL unsigned depth; /* of the calls within this thread's turn */

/* dladdr waits for the loader's lock, whether its holder has taken a turn or not. */
static void *await_turn(void *unused) {
  Dl_info file;
  while (dladdr(NULL, &file), atomic_exchange(&is_taken, true))
    sched_yield();
  return unused;
}

static void leave_loader(const bool *was_unloading) {
  if (sp_self && sp_self->is_unloading != *was_unloading)
    sp_set_unloading(sp_self->is_unloading = false);
  if (!--depth)
    is_taken = false;
}

/* Another library may get the same address, so no thread may go on knowing of its thread-locals. */
static void forget_unloaded(void) {
  sp_lock_out_collections();
  sp_units();
  SP_EACH (sp_thread, thread, sp_world.threads)
    sp_forget_unloaded(&thread->locals);
  sp_allow_collections();
}

static void *call_in_turn(void *(*function)(void *), void *argument, struct sp_context *caller,
                          bool unloads) {
  if (!depth)
    sp_wait_in(await_turn, NULL, caller);
  depth++;
  /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the clean-up reads it */
  __attribute__((cleanup(leave_loader))) bool was_unloading = sp_self && sp_self->is_unloading;
  if (unloads && sp_is_running())
    sp_set_unloading(sp_self->is_unloading = true);
  void *result = function(argument);
  if (unloads)
    forget_unloaded();
  return result;
}

void *sp_enter_loading(void *(*function)(void *), void *argument, struct sp_context *caller) {
  return call_in_turn(function, argument, caller, false);
}

void *sp_enter_unloading(void *(*function)(void *), void *argument, struct sp_context *caller) {
  return call_in_turn(function, argument, caller, true);
}

void sp_loader_after_fork(void) {
  is_taken = depth != 0;
  sp_set_unloading(sp_is_running() && sp_self->is_unloading);
}
