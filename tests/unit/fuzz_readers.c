/* For libFuzzer: any bytes must get a result or an error from our own readers. */
#include "src/ir/limits.h"
#include "src/ir/text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void scan_text(const char *text, size_t size) {
  struct module module;
  module_open(&module, "input", NULL);
  module.text = text;
  module.text_size = size;
  if (!setjmp(module.escape)) {
    find_global(&module, "main");
    find_bodies(&module, text, size);
    check_nesting(&module);
  }
  module_close(&module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  scan_text((const char *)data, size);
  for (unsigned view = STILLPOINT_VIEW_TABLE; view <= STILLPOINT_VIEW_DISASSEMBLY; view++) {
    struct stillpoint_result result;
    bool succeeded = stillpoint_show_maps("input", data, size, view, &result);
    if (succeeded ? !result.data : !result.error_count)
      abort();
    stillpoint_result_free(&result);
  }
  return 0;
}
