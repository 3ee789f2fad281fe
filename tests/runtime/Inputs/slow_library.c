/* Compiled by clang alone. The loader calls the resolver while it relocates this library, when
 * those that depend on it are mapped and not relocated. */
extern _Atomic int stage;

static void nothing(void) {}

__attribute__((used, no_sanitize("address", "undefined"))) static void (*resolve(void))(void) {
  for (stage = 1; stage != 2;)
    ;
  return nothing;
}

static void resolved(void) __attribute__((ifunc("resolve")));
void (*slow_function)(void) = resolved;
