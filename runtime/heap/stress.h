/* What SP_STRESS adds to a collection, so that a lost reference shows at once. */
#ifndef SP_RUNTIME_HEAP_STRESS_H
#define SP_RUNTIME_HEAP_STRESS_H

#include "runtime/roots/walk.h"

/* Before a trace: every root and field that points into the heap must lead to an object, to its
 * start unless `interior`, and with `barriers` be remembered if it has to be. Otherwise fatal. */
void sp_check_heap(const struct sp_roots *roots, bool interior, bool barriers);

/* After a trace, while headers are still pinned: overwrites the objects that died or moved. */
void sp_poison(bool whole);

#endif
