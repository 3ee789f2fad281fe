/* Primes from a stack of lazy filters, as in a functional language: each cell's tail is a closure
 * that is replaced by its result. SIZE is the number of primes. */
#include "../common.h"

typedef struct Stream SP_GC *Stream;
typedef struct Closure SP_GC *Closure;

struct Stream {
  Stream tail;
  Closure pending;
  long head;
};

struct Closure {
  Stream source;
  Stream (*code)(Stream source, long number);
  long number;
};

static Stream delay(long head, Stream (*code)(Stream, long), Stream source, long number) {
  Closure closure = sp_alloc(1, sizeof code + sizeof number);
  closure->source = source;
  closure->code = code;
  closure->number = number;
  Stream stream = sp_alloc(2, sizeof head);
  stream->pending = closure;
  stream->head = head;
  return stream;
}

static Stream tail(Stream stream) {
  Closure closure = stream->pending;
  if (closure) {
    stream->tail = closure->code(closure->source, closure->number);
    stream->pending = NULL;
  }
  return stream->tail;
}

static Stream count_from(Stream unused, long number) {
  return delay(number, count_from, unused, number + 1);
}

static Stream without_multiples(Stream before, long divisor) {
  Stream next = tail(before);
  while (next->head % divisor == 0)
    next = tail(next);
  return delay(next->head, without_multiples, next, divisor);
}

static Stream sieve(Stream before, long prime) {
  Stream rest = without_multiples(before, prime);
  return delay(rest->head, sieve, rest, rest->head);
}

int main(int argc, char **argv) {
  long count = size_argument(argc, argv, 8000);
  Stream primes = delay(2, sieve, count_from(NULL, 2), 2);
  uint64_t checksum = 0;
  for (long i = 0; i < count; i++, primes = tail(primes))
    checksum = mix(checksum, primes->head);
  return report(checksum);
}
