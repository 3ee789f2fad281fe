/* The few shapes of LLVM IR that the language is made of. All that Stillpoint asks of a front end
 * is in ir.c: a type, a strategy, a module flag, two casts and sp_alloc. */
#ifndef SPRIG_IR_H
#define SPRIG_IR_H

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stdint.h>

/* A place in a function. A nested function is emitted through a copy. */
struct ir {
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMTypeRef value, word, pointer;
  LLVMDIBuilderRef debug; /* null without debug info */
  LLVMMetadataRef file;

  LLVMValueRef function;
  LLVMBuilderRef builder;
  LLVMBasicBlockRef landing_pad; /* of the innermost try; null outside of any */
  int line;
};

/* The module has a context of its own, so that nothing is left of it after dispose_module. */
struct ir begin_module(const char *file, bool debug);
LLVMModuleRef end_module(struct ir *ir);
void dispose_module(LLVMModuleRef module);

void begin_function(struct ir *ir, const char *name, LLVMTypeRef type);
void end_function(struct ir *ir);
void set_line(struct ir *ir, int line);

LLVMBasicBlockRef new_block(struct ir *ir, const char *name);
void continue_in(struct ir *ir, LLVMBasicBlockRef block);
LLVMValueRef new_slot(struct ir *ir, const char *name);

LLVMValueRef word(struct ir *ir, int64_t number);
LLVMValueRef bytes(struct ir *ir, const char *text, size_t length);
LLVMValueRef to_bits(struct ir *ir, LLVMValueRef value);
LLVMValueRef from_bits(struct ir *ir, LLVMValueRef bits);

/* Slot 0 of an object is its header. */
LLVMValueRef allocate(struct ir *ir, int slots);
LLVMValueRef field(struct ir *ir, LLVMValueRef object, int slot);
LLVMValueRef load(struct ir *ir, LLVMValueRef address);

/* Loads a variable of runtime/. */
LLVMValueRef support_variable(struct ir *ir, LLVMTypeRef type, const char *name);

/* An array and its length, for the last two parameters of the functions below. */
#define ARGUMENTS(...)                                                                             \
  (LLVMValueRef[]){__VA_ARGS__}, sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef)

/* Calls, or within a try invokes, a function that may throw. */
LLVMValueRef call(struct ir *ir, LLVMTypeRef type, LLVMValueRef callee, LLVMValueRef *arguments,
                  unsigned count);

/* The same by name. The arguments give the function its type. */
LLVMValueRef call_named(struct ir *ir, LLVMTypeRef result, const char *name,
                        LLVMValueRef *arguments, unsigned count);

/* Goes on if `holds`. Otherwise calls the function, which must throw. */
void require(struct ir *ir, LLVMValueRef holds, const char *name, LLVMValueRef *arguments,
             unsigned count);

/* Continues in a try's landing pad, and returns the exception that lands there. */
LLVMValueRef land(struct ir *ir, LLVMBasicBlockRef landing_pad);

#endif
