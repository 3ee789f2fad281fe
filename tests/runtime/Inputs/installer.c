/* It has no references, so it is not managed. */
#include <signal.h>
#include <stddef.h>

int install(int number, const struct sigaction *action) {
  return sigaction(number, action, NULL);
}
