#include <stillpoint.h>

enum { FIRST = 40 };

long SP_GC *pair_of(long first, long second);
