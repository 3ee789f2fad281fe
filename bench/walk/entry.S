#include "runtime/roots/entry.inc"

SP_ENTRY time_walks, time_walks_from, 0
