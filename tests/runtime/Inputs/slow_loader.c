/* Compiled by clang alone. It draws out the moments at which a library's thread-locals cannot be
 * asked for, and the asking itself. */
#include <dlfcn.h>
#include <unistd.h>

void library_free(void *memory) __asm__("__libc_free");
void *find_slowly(void *index) __asm__("__tls_get_addr");

static _Thread_local int is_loading;
static void *(*find)(void *);

__attribute__((constructor)) static void find_original(void) {
  find = (void *(*)(void *))dlsym(RTLD_NEXT, "__tls_get_addr");
}

/* The loader frees memory between indexing a library and registering its thread-locals. */
void free(void *memory) {
  if (is_loading)
    usleep(10000);
  library_free(memory);
}

void *open_slowly(void *name) {
  is_loading = 1;
  void *library = dlopen(name, RTLD_NOW);
  is_loading = 0;
  return library;
}

__attribute__((force_align_arg_pointer)) void *find_slowly(void *index) {
  void *address = find(index);
  usleep(30000);
  return address;
}
