// Pointers into objects that have an integer's tag, and bits that may be an address or a number.
//
// RUN: %everywhere --tagging=odd-ints %s | FileCheck %s --match-full-lines
// RUN: %everywhere --tagging=even-ints %s | FileCheck %s --match-full-lines
#include <stdint.h>
#include <stdio.h>
#include <stillpoint.h>
#include <string.h>

#define APART __attribute__((noinline)) static

typedef char SP_GC *Value;

static intptr_t tag_of(Value object) {
  return sp_to_bits(object) & 1;
}

APART Value new_text(void) {
  static const char letters[] = "abcdefghijklmno";
  Value text = sp_alloc(0, sizeof letters + 1);
  for (size_t i = 0; i < sizeof letters; i++)
    text[i] = letters[i];
  return text;
}

APART char after(Value text, int letter) {
  const char *found = strchr((char *)text, letter);
  sp_collect();
  return found[1];
}

APART char by_alignment(Value text, long index) {
  Value at = text + index;
  if ((uintptr_t)at & 1) {
    sp_collect();
    return *at;
  }
  sp_collect();
  return (char)(*at - 'a' + 'A');
}

APART char by_bits(Value text, intptr_t index) {
  Value at = sp_from_bits(sp_to_bits(text) + index);
  if (sp_to_bits(at) & 1) {
    sp_collect();
    return *at;
  }
  sp_collect();
  return (char)(*at - 'a' + 'A');
}

APART Value text_or_sum(int wants_text, Value text, Value left, Value right, intptr_t tag) {
  Value either =
      sp_from_bits(wants_text ? sp_to_bits(text) : sp_to_bits(left) + sp_to_bits(right) - tag);
  sp_collect();
  return either;
}

APART Value with_bit_one(Value text) {
  return sp_from_bits(sp_to_bits(text) | 2);
}

/* The optimizer makes a table of the offsets, which does not show that they are even. */
APART Value column(Value text, int which) {
  switch (which) {
  case 0:
    return text + 6;
  case 1:
    return text + 2;
  case 2:
    return text + 10;
  case 3:
    return text + 4;
  default:
    return text + 8;
  }
}

int main(int argc, char **argv) {
  (void)argv;
  Value text = new_text();
  intptr_t even = tag_of(text), of_integers = !even;
  // CHECK: c d
  printf("%c %c\n", after(text, 'b'), after(text, 'c'));
  // CHECK-NEXT: 1 1
  printf("%d %d\n", by_alignment(text, 3 + even) == (char)('d' + even),
         by_alignment(text, 4 + even) == (char)('E' + even));
  // CHECK-NEXT: 1 1
  printf("%d %d\n", by_bits(text, 3 + even) == (char)('d' + even),
         by_bits(text, 4 + even) == (char)('E' + even));
  Value two = sp_from_bits(4 | of_integers), three = sp_from_bits(6 | of_integers);
  // CHECK-NEXT: a
  printf("%c\n", *text_or_sum(argc, text, two, three, of_integers));
  // CHECK-NEXT: 5
  printf("%d\n", (int)sp_to_bits(text_or_sum(!argc, text, two, three, of_integers)) >> 1);
  // CHECK-NEXT: c
  printf("%c\n", *with_bit_one(text));
  Value chosen = column(text, argc);
  sp_collect();
  // CHECK-NEXT: c
  printf("%c\n", *chosen);
  return 0;
}
