/* A session runs modules in this process, one after another. They share their globals. */
#ifndef SPRIG_SESSION_H
#define SPRIG_SESSION_H

#include <llvm-c/Core.h>
#include <stillpoint/jit.h>

/* Prints a result's notes and errors, and frees it. Returns whether it had no errors. */
bool report(struct stillpoint_result *result);

/* Null, after a message, on failure. */
struct stillpoint_jit *session_new(const struct stillpoint_options *options);

/* Adds the module and calls its entry. Returns false after an error. */
bool session_run(struct stillpoint_jit *jit, LLVMModuleRef module, const char *entry);

#endif
