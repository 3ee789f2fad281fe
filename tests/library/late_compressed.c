// Compressed references that arrive after the heap is made either reach all of it, or are refused.
//
// RUN: %cc %s %library %runtime -o %t
// RUN: env SP_HEAP_MAX=64G %t announced | grep "^42$"
// RUN: env SP_HEAP_MAX=1G %t | grep "^42$"
// RUN: env SP_HEAP_MAX=64G %t | grep "beyond the reach of compressed references"
#define SP_GC
#include <stdio.h>
#include <stillpoint.h>
#include <stillpoint/jit.h>
#include <string.h>

static const char text[] = "declare ptr addrspace(1) @sp_alloc(i64, i64)\n"
                           "@narrow = global ptr addrspace(2) null\n"
                           "define i64 @answer() {\n"
                           "  %box = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)\n"
                           "  store i64 42, ptr addrspace(1) %box\n"
                           "  %short = addrspacecast ptr addrspace(1) %box to ptr addrspace(2)\n"
                           "  store ptr addrspace(2) %short, ptr @narrow\n"
                           "  %again = load ptr addrspace(2), ptr @narrow\n"
                           "  %value = load i64, ptr addrspace(2) %again\n"
                           "  ret i64 %value\n"
                           "}\n";

int main(int count, char **words) {
  (void)words;
  struct stillpoint_result result;
  struct stillpoint_jit *jit = stillpoint_jit_new(
      &sp_jit_runtime, &(struct stillpoint_options){.compressed = count > 1}, &result);
  sp_alloc(0, 8);
  if (stillpoint_jit_add(jit, &(struct stillpoint_source){NULL, "text", text, strlen(text)}, 1,
                         &result))
    printf("%ld\n", ((long (*)(void))stillpoint_jit_lookup(jit, "answer"))());
  else
    fputs(result.errors, stdout);
  stillpoint_result_free(&result);
  stillpoint_jit_free(jit);
}
