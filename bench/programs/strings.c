/* Immutable strings: formats, joins and slices them, and keeps the latest lines. SIZE is the
 * number of lines. */
#include "common.h"

enum { KEPT_LINES = 20000 };

typedef struct String SP_GC *String;
struct String {
  long length;
  char bytes[];
};

static String new_string(long length) {
  String string = sp_alloc(0, sizeof(struct String) + length);
  string->length = length;
  return string;
}

static String from_number(long number) {
  long digits = 1;
  for (long rest = number; rest >= 10; rest /= 10)
    digits++;
  String string = new_string(digits);
  for (; digits > 0; number /= 10)
    string->bytes[--digits] = (char)('0' + number % 10);
  return string;
}

static String join(String first, char separator, String second) {
  long before = first->length, after = second->length;
  String string = new_string(before + 1 + after);
  for (long i = 0; i < before; i++)
    string->bytes[i] = first->bytes[i];
  string->bytes[before] = separator;
  for (long i = 0; i < after; i++)
    string->bytes[before + 1 + i] = second->bytes[i];
  return string;
}

static String slice(String whole, long start, long end) {
  String string = new_string(end - start);
  for (long i = start; i < end; i++)
    string->bytes[i - start] = whole->bytes[i];
  return string;
}

static uint64_t hash(String string) {
  uint64_t result = 0;
  for (long i = 0; i < string->length; i++)
    result = result * 31 + (unsigned char)string->bytes[i];
  return result;
}

static uint64_t hash_fields(String line) {
  uint64_t result = 0;
  for (long start = 0, end = 0; end <= line->length; end++) {
    if (end == line->length || line->bytes[end] == ',') {
      result = mix(result, hash(slice(line, start, end)));
      start = end + 1;
    }
  }
  return result;
}

int main(int argc, char **argv) {
  long lines = size_argument(argc, argv, 700000);
  String SP_GC *kept = sp_alloc(KEPT_LINES, 0);
  uint64_t checksum = 0;
  for (long i = 0; i < lines; i++) {
    String line = from_number(i);
    for (long fields = random_below(24); fields > 0; fields--)
      line = join(line, ',', from_number(random_below(1000000)));
    kept[i % KEPT_LINES] = line;
    checksum = mix(checksum, hash_fields(kept[random_below(i + 1) % KEPT_LINES]));
  }
  return report(checksum);
}
