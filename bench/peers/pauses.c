/* Linked into a program on Boehm's collector or OCaml's, it prints each pause on standard error. */
#include <stdio.h>
#include <time.h>

static struct timespec start;

static void begin(void) {
  clock_gettime(CLOCK_MONOTONIC, &start);
}

static void end(const char *kind) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  fprintf(stderr, "Pause %s %.3fms\n", kind,
          (double)(now.tv_sec - start.tv_sec) * 1e3 + (double)(now.tv_nsec - start.tv_nsec) / 1e6);
}

#ifdef FOR_OCAML
#include <caml/misc.h>

static void end_minor(void) {
  end("Young");
}

static void end_slice(void) {
  end("Slice");
}

static void install(void) {
  caml_minor_gc_begin_hook = caml_major_slice_begin_hook = begin;
  caml_minor_gc_end_hook = end_minor;
  caml_major_slice_end_hook = end_slice;
}
#else
#include <gc.h>

static void on_event(GC_EventType event) {
  if (event == GC_EVENT_START)
    begin();
  else if (event == GC_EVENT_END)
    end("Full");
}

static void install(void) {
  GC_set_on_collection_event(on_event);
}
#endif

__attribute__((constructor)) static void watch_pauses(void) {
  static char buffer[1 << 16];
  setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
  install();
}
