/* The limit that control groups put on the process's memory. */
#ifndef SP_RUNTIME_HEAP_CONTAINER_H
#define SP_RUNTIME_HEAP_CONTAINER_H

#include <stddef.h>

/* The least limit of its group and those above, in either version, or SIZE_MAX. `membership` is
 * /proc/self/cgroup and `mount` is /sys/fs/cgroup. */
size_t sp_container_limit(const char *membership, const char *mount);

#endif
