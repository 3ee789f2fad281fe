#include "runtime/heap/container.h"

#include "runtime/heap/object.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Inside a container the group's own path may be hidden, and then the mount's root is the group. */
static size_t least_along(const char *mount, const char *tree, char *group, const char *name) {
  size_t least = SIZE_MAX;
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    char path[PATH_MAX], text[32];
    *end = 0;
    snprintf(path, sizeof path, "%s%s%s/%s", mount, tree, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
      continue;
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0; /* or "max" */
    least = limit ? sp_min(least, limit) : least;
    fclose(file);
  }
  return least;
}

size_t sp_container_limit(const char *membership, const char *mount) {
  size_t least = SIZE_MAX;
  FILE *file = fopen(membership, "re");
  if (!file)
    return least;
  for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
    char *rest = line, *controllers = strchr(strsep(&rest, "\n"), ':');
    if (controllers && !strncmp(controllers, "::", 2))
      least = sp_min(least, least_along(mount, "", controllers + 2, "memory.max"));
    else if (controllers && !strncmp(controllers, ":memory:", 8))
      least =
          sp_min(least, least_along(mount, "/memory", controllers + 8, "memory.limit_in_bytes"));
  }
  fclose(file);
  return least;
}
