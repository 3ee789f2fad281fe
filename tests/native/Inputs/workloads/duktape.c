/* Duktape, running a script of mixed work. The campaign includes its source before this file. */
#include <duktape.h>
#include <stdio.h>
#include <stdlib.h>

static const char script[] =
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
    "function round(seed) {"
    "  var numbers = [], counts = {}, text = '', sum = fib(21);"
    "  for (var i = 0; i < 6000; i++) numbers.push(seed = (seed * 1103 + 12345) % 1000003);"
    "  numbers.sort(function(a, b) { return a - b; });"
    "  numbers.forEach(function(n) { counts['k' + n % 499] = (counts['k' + n % 499] | 0) + 1; });"
    "  for (i = 0; i < 60000; i++) sum = (sum + Math.sqrt(i) * (i & 7) + (i >> 3)) % 1e9;"
    "  for (i = 0; i < 20; i++) text = JSON.stringify(JSON.parse(JSON.stringify(counts)));"
    "  for (i = 0; i < 500; i++) try { null.field; } catch (error) { sum += error.name.length; }"
    "  return sum.toFixed(3) + ' ' + text.replace(/k(\\d+)/g, '$1').split(',').length + '\\n';"
    "}"
    "var out = ''; for (var r = 0; r < rounds; r++) out += round(r + 1); out";

int main(int argc, char **argv) {
  duk_context *context = duk_create_heap_default();
  duk_push_int(context, argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1);
  duk_put_global_string(context, "rounds");
  int failed = duk_peval_string(context, script);
  fputs(duk_safe_to_string(context, -1), stdout);
  duk_destroy_heap(context);
  return failed;
}
