/* Finds the name that a misspelt word was meant to be. */
#include "src/cli/cli.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 40 };

/* The fewest letters to add, drop, change or swap with a neighbour. */
static size_t distance(const char *a, const char *b) {
  size_t costs[LONGEST_WORD + 1][LONGEST_WORD + 1], rows = strlen(a), columns = strlen(b);
  if (rows > LONGEST_WORD || columns > LONGEST_WORD)
    return SIZE_MAX;
  for (size_t i = 0; i <= rows; i++)
    for (size_t k = 0; k <= columns; k++) {
      if (!i || !k) {
        costs[i][k] = i + k;
        continue;
      }
      size_t changed = costs[i - 1][k - 1] +
                       (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[k - 1]));
      costs[i][k] = MIN(changed, MIN(costs[i - 1][k], costs[i][k - 1]) + 1);
      if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
        costs[i][k] = MIN(costs[i][k], costs[i - 2][k - 2] + 1);
    }
  return costs[rows][columns];
}

const char *suggestion(struct arena *arena, const char *word, string_array names,
                       const char *otherwise) {
  const char *nearest = NULL;
  size_t least = strlen(word) / 3 + 1;
  EACH (name, names)
    if (distance(word, *name) < least) {
      least = distance(word, *name);
      nearest = *name;
    }
  return nearest ? arena_format(arena, "; did you mean '%s'?", nearest) : otherwise;
}
