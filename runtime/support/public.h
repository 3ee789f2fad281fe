/* The public header, as the runtime itself sees it: references are plain pointers. */
#ifndef SP_RUNTIME_SUPPORT_PUBLIC_H
#define SP_RUNTIME_SUPPORT_PUBLIC_H

#define SP_GC
#pragma GCC visibility push(default)
#include "include/stillpoint.h"
#pragma GCC visibility pop

#endif
