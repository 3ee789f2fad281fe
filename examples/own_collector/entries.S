/* Stubs that save the caller's registers where the stack walker can update them. */
#include "runtime/roots/entry.inc"

SP_ENTRY sp_alloc, allocate, 2
SP_ENTRY sp_collect, collect_now, 0
