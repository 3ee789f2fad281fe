// Loops over arrays of references become vector code, and old arrays keep their young objects.
// DEFINE: %{run} = env SP_STRESS=3 stillpoint run -O2 %s
// RUN: %{run} --backend=native
// RUN: %{run} --backend=native -DCOMPRESSED
// RUN: %if avx2 %{ %{run} --backend=native --cpu=x86-64-v3 %}
// RUN: %if avx2 %{ %{run} --backend=native --cpu=x86-64-v3 -DCOMPRESSED %}
// RUN: %if avx2 %{ %{run} --backend=llvm --cpu=x86-64-v3 %}
// RUN: stillpoint compile -O2 --cpu=x86-64-v3 --emit=mir %s -o - | FileCheck %s
#include <stdio.h>
#include <stdlib.h>
#include <stillpoint.h>

#ifdef COMPRESSED
typedef long *SP_COMPRESSED Box;
#define ALLOCATE sp_alloc_compressed
#else
typedef long SP_GC *Box;
#define ALLOCATE sp_alloc
#endif
typedef Box SP_GC *Array;

// CHECK-LABEL: function @reverse
// CHECK: VPERMD
// CHECK: MOVUPS_TO
__attribute__((noinline)) void reverse(Array to, Array from, long count) {
  for (long i = 0; i < count; i++)
    to[i] = from[count - 1 - i];
}

// CHECK-LABEL: function @fill
// CHECK: VPBROADCASTQ
// CHECK: MOVUPS_TO
__attribute__((noinline)) void fill(Array to, Box box, long count) {
  for (long i = 0; i < count; i++)
    to[i] = box;
}

// CHECK-LABEL: function @merge
// CHECK: VMASKMOVPS_TO
__attribute__((noinline)) void merge(Array to, Array from, long count) {
  for (long i = 0; i < count; i++)
    if (from[i])
      to[i] = from[i];
}

// CHECK-LABEL: function @complete
// CHECK: PCMPEQQ
// CHECK: ANDNPS
__attribute__((noinline)) void complete(Array to, Array from, Box otherwise, long count) {
  for (long i = 0; i < count; i++)
    to[i] = from[i] ? from[i] : otherwise;
}

static Box box_of(long number) {
  long SP_GC *box = sp_alloc(0, sizeof number);
  *box = number;
  return (Box)box;
}

// Only `young` has a box, and only the copy will lead to it.
static void check(int kernel, long count, long young) {
  Array to = ALLOCATE(count, 0), from = ALLOCATE(count, 0);
  Box old = box_of(-1);
  for (long i = 0; i < count; i++)
    to[i] = old;
  sp_collect();
  sp_collect();
  from[young] = box_of(young);
  if (kernel == 0)
    reverse(to, from, count);
  else if (kernel == 1)
    fill(to, from[young], count);
  else if (kernel == 2)
    merge(to, from, count);
  else
    complete(to, from, old, count);
  *(Box volatile SP_GC *)&from[young] = 0;
  for (int i = 0; i < 12; i++)
    *(Box volatile SP_GC *)&from[young] = box_of(-2);
  for (long i = 0; i < count; i++) {
    long found = to[kernel ? i : count - 1 - i] ? *to[kernel ? i : count - 1 - i] : -3;
    if (found != (i == young || kernel == 1 ? young : kernel ? -1 : -3))
      exit(fprintf(stderr, "kernel %d, box %ld: %ld at %ld\n", kernel, young, found, i) > 0);
  }
}

int main(void) {
  for (int kernel = 0; kernel < 4; kernel++)
    for (long young = 0; young < 45; young++)
      check(kernel, 45, young);
  return 0;
}
