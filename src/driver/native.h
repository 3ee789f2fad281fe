/* The native back end as a whole. */
#ifndef STILLPOINT_DRIVER_NATIVE_H
#define STILLPOINT_DRIVER_NATIVE_H

#include "src/ir/module.h"

/* Requires: `prepare_module`. Writes the object, assembly or machine IR that the options ask for.
 */
void compile_natively(struct module *module, struct bytes *out);

#endif
