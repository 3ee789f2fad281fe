/* The runtime's functions by name, for code that the JIT adds. */
#ifndef SP_RUNTIME_ROOTS_EXPORTS_H
#define SP_RUNTIME_ROOTS_EXPORTS_H

#include "abi/jit.h"

#include <stdbool.h>

#define SP_EXPORT(function) {#function, (void (*)(void))(function)}

/* The built-in collector's. With another collector the list is empty. */
extern const struct sp_export sp_collector_exports[];

/* Whether compressed references can reach all of the heap, if it has been made. */
bool sp_collector_reaches_compressed(void);

#endif
