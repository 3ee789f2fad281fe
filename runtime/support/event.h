/* Lets threads wait for something to happen. A waiter reads the count, tests its own condition, and
 * waits for the count to change. No call here is a cancellation point or changes errno. */
#ifndef SP_RUNTIME_SUPPORT_EVENT_H
#define SP_RUNTIME_SUPPORT_EVENT_H

#include <stdatomic.h>
#include <stdbool.h>

struct sp_event {
  atomic_uint count, sleepers;
};

static inline unsigned sp_event_count(struct sp_event *event) {
  return atomic_load(&event->count);
}

/* Returns false after `seconds`, unless that is 0. With `spin`, it first stays awake for about as
 * long as it takes to fall asleep and be woken. */
bool sp_event_wait(struct sp_event *event, unsigned seen, bool spin, unsigned seconds);

void sp_event_signal(struct sp_event *event);

/* How many threads of this process can run at once. */
unsigned sp_processor_count(void);

#endif
