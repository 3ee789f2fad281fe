#include "runtime/roots/entry.inc"

SP_ENTRY show_frames, walk_and_show, 0
