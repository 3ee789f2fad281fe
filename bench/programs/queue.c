/* A long first-in, first-out queue: every message outlives many young collections and then dies,
 * which is the worst case for generations. SIZE is the queue's length. */
#include "common.h"

typedef struct Message SP_GC *Message;
struct Message {
  Message next;
  long SP_GC *payload;
  long words;
};

static Message first, last;

static void enqueue(long serial) {
  Message message = sp_alloc(2, sizeof(long));
  message->words = 1 + random_below(12);
  message->payload = sp_alloc(0, message->words * sizeof(long));
  for (long i = 0; i < message->words; i++)
    message->payload[i] = serial + i;
  if (last)
    last->next = message;
  else
    first = message;
  last = message;
}

static long dequeue(void) {
  Message message = first;
  first = message->next;
  /* Otherwise one stale pointer would keep every later message alive in a conservative collector.
   */
  message->next = NULL;
  return message->payload[message->words - 1];
}

int main(int argc, char **argv) {
  long length = size_argument(argc, argv, 1000000);
  uint64_t checksum = 0;
  for (long serial = 0; serial < 8 * length; serial++) {
    enqueue(serial);
    if (serial >= length)
      checksum = mix(checksum, dequeue());
  }
  return report(checksum);
}
