// The JIT serves a collector that is built on the roots library alone.
//
// DEFINE: %{example} = %root/examples/own_collector
// RUN: %cc %s -I%root %{example}/collector.c %{example}/entries.S -o %t \
// RUN:   %library %binaries/lib/libstillpoint_roots.a
// RUN: %t | grep "^42 moved$"
#define SP_GC
#include <stdio.h>
#include <stillpoint.h>
#include <stillpoint/jit.h>
#include <string.h>

static const char text[] = "declare ptr addrspace(1) @sp_alloc(i64, i64)\n"
                           "declare void @sp_collect()\n"
                           "define i64 @answer(ptr %addresses) gc \"stillpoint\" {\n"
                           "  %box = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)\n"
                           "  store i64 42, ptr addrspace(1) %box\n"
                           "  store ptr addrspace(1) %box, ptr %addresses\n"
                           "  call void @sp_collect()\n"
                           "  %second = getelementptr ptr, ptr %addresses, i64 1\n"
                           "  store ptr addrspace(1) %box, ptr %second\n"
                           "  %value = load i64, ptr addrspace(1) %box\n"
                           "  ret i64 %value\n"
                           "}\n";

int main(void) {
  struct stillpoint_result result;
  struct stillpoint_options options = {.collector = STILLPOINT_COLLECTOR_EXTERNAL};
  struct stillpoint_jit *jit = stillpoint_jit_new(&sp_jit_runtime, &options, &result);
  if (!jit || !stillpoint_jit_define(jit, "sp_alloc", (void *)sp_alloc, &result) ||
      !stillpoint_jit_define(jit, "sp_collect", (void *)sp_collect, &result) ||
      !stillpoint_jit_add(jit, &(struct stillpoint_source){NULL, "text", text, strlen(text)}, 1,
                          &result))
    return 1;
  void *addresses[2];
  long answer = ((long (*)(void **))stillpoint_jit_lookup(jit, "answer"))(addresses);
  printf("%ld %s\n", answer, addresses[0] == addresses[1] ? "stayed" : "moved");
  stillpoint_jit_free(jit);
}
