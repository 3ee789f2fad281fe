/* Parses and prints documents in a subset of JSON, as a server would, and keeps the latest few.
 * SIZE is the number of records in a document. */
#include "../common.h"

enum { ROUNDS = 120, KEPT = 8, DEPTH = 3 };
enum Kind { NUMBER, TEXT, ARRAY, OBJECT };

/* An object's items are its keys and values by turns. */
typedef struct Value SP_GC *Value;
struct Value {
  union {
    Value SP_GC *items;
    char SP_GC *bytes;
  };
  enum Kind kind;
  int length, capacity, number;
};

static Value new_value(enum Kind kind) {
  Value value = sp_alloc(1, sizeof(enum Kind) + 3 * sizeof(int));
  value->kind = kind;
  return value;
}

static void add_item(Value list, Value item) {
  if (list->length == list->capacity) {
    list->capacity = 2 * list->capacity + 4;
    Value SP_GC *items = sp_alloc(list->capacity, 0);
    for (long i = 0, length = list->length; i < length; i++)
      items[i] = list->items[i];
    list->items = items;
  }
  list->items[list->length++] = item;
}

static char SP_GC *copy_bytes(const char SP_GC *bytes, long start, long length, long capacity) {
  char SP_GC *copy = sp_alloc(0, capacity);
  for (long i = 0; i < length; i++)
    copy[i] = bytes[start + i];
  return copy;
}

static void add_byte(Value text, long byte) {
  if (text->length == text->capacity) {
    text->capacity = 2 * text->capacity + 4;
    text->bytes = copy_bytes(text->bytes, 0, text->length, text->capacity);
  }
  text->bytes[text->length++] = (char)byte;
}

static Value random_text(void) {
  Value text = new_value(TEXT);
  for (long left = 3 + random_below(10); left > 0; left--)
    add_byte(text, 'a' + random_below(26));
  return text;
}

static Value random_value(long depth) {
  enum Kind kind = depth == DEPTH ? OBJECT : (enum Kind)random_below(depth ? 4 : 2);
  if (kind == TEXT)
    return random_text();
  Value value = new_value(kind);
  if (kind == NUMBER) {
    value->number = (int)random_below(100000);
    return value;
  }
  for (long left = 1 + random_below(6); left > 0; left--) {
    if (kind == OBJECT)
      add_item(value, random_text());
    add_item(value, random_value(depth - 1));
  }
  return value;
}

static void print_number(Value out, long number) {
  if (number >= 10)
    print_number(out, number / 10);
  add_byte(out, '0' + number % 10);
}

/* Each number comes out one greater, so that no two rounds are alike. */
static void print(Value out, Value value) {
  if (value->kind == NUMBER) {
    print_number(out, value->number + 1);
  } else if (value->kind == TEXT) {
    add_byte(out, '"');
    for (long i = 0; i < value->length; i++)
      add_byte(out, value->bytes[i]);
    add_byte(out, '"');
  } else {
    add_byte(out, value->kind == ARRAY ? '[' : '{');
    for (long i = 0; i < value->length; i++) {
      if (i)
        add_byte(out, value->kind == OBJECT && i % 2 ? ':' : ',');
      print(out, value->items[i]);
    }
    add_byte(out, value->kind == ARRAY ? ']' : '}');
  }
}

static long position;

static Value parse(const char SP_GC *source) {
  char first = source[position++];
  Value value = new_value(first == '"'   ? TEXT
                          : first == '[' ? ARRAY
                          : first == '{' ? OBJECT
                                         : NUMBER);
  if (value->kind == NUMBER) {
    int number = first - '0';
    while (source[position] >= '0' && source[position] <= '9')
      number = 10 * number + source[position++] - '0';
    value->number = number;
  } else if (value->kind == TEXT) {
    long start = position;
    while (source[position++] != '"')
      ;
    value->length = value->capacity = (int)(position - 1 - start);
    value->bytes = copy_bytes(source, start, value->length, value->length);
  } else {
    for (char next = ','; next == ',' || next == ':'; next = source[position++])
      add_item(value, parse(source));
  }
  return value;
}

int main(int argc, char **argv) {
  Value document = new_value(ARRAY);
  for (long left = size_argument(argc, argv, 3000); left > 0; left--)
    add_item(document, random_value(DEPTH));
  Value SP_GC *kept = sp_alloc(KEPT, 0);
  uint64_t checksum = 0;
  for (long round = 0; round < ROUNDS; round++) {
    Value out = new_value(TEXT);
    print(out, document);
    checksum = mix(checksum, out->length + out->bytes[random_below(out->length)]);
    position = 0;
    document = kept[round % KEPT] = parse(out->bytes);
    Value earlier = kept[random_below(round + 1) % KEPT];
    checksum = mix(checksum, earlier->items[random_below(earlier->length)]->length);
  }
  return report(checksum);
}
