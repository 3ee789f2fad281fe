/* Tables that describe x86-64 to the rest of the back end. */
#include "src/ir/calls.h"
#include "src/x64/x64.h"

#include <string.h>

const struct x64_encoding x64_encodings[] = {
#define OPCODE(name, prefix, bytes, digit, form) [X_##name] = {#name, prefix, digit, bytes, form},
#include "src/x64/opcodes.def"
#undef OPCODE
};

static const char *opcode_name(unsigned opcode) {
  return x64_encodings[opcode].name;
}

static const char *const register_names[] = {
    "rax",  "rcx",  "rdx",  "rbx",  "rsp",   "rbp",   "rsi",   "rdi",   "r8",    "r9",   "r10",
    "r11",  "r12",  "r13",  "r14",  "r15",   "xmm0",  "xmm1",  "xmm2",  "xmm3",  "xmm4", "xmm5",
    "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"};

/* The first arguments come late, so that they are free for the values that want them. */
static const uint8_t general_order[] = {RAX, RCX, RDX, R8,  R9,  R10, RSI,
                                        RDI, RBX, RBP, R14, R15, R12, R13};
static const uint8_t vector_order[] = {1, 2, 3, 4, 5, 6, 7, 0, 8, 9, 10, 11, 12, 13, 14};

const struct mir_target x64_target = {
    .register_names = register_names,
    .order = {general_order, vector_order},
    .order_count = {COUNT_OF(general_order), COUNT_OF(vector_order)},
    .scratch = {SCRATCH, VECTOR_SCRATCH},
    .callee_saved = CALLEE_SAVED,
    .opcode_name = opcode_name,
};

enum {
  LEVEL_2 = HAS_SSE4 | HAS_POPCNT,
  LEVEL_3 = LEVEL_2 | HAS_LZCNT | HAS_BMI | HAS_AVX | HAS_AVX2 | HAS_FMA,
  LEVEL_4 = LEVEL_3 | MAY_HAVE_AVX512,
};

/* A later entry overrides an earlier one, and the CPU. A feature implies those of `below`. */
static unsigned apply_list(unsigned features, const char *list) {
  static const struct {
    const char *name;
    unsigned feature, below;
  } rows[] = {{"sse4.2", HAS_SSE4},
              {"popcnt", HAS_POPCNT},
              {"lzcnt", HAS_LZCNT},
              {"bmi", HAS_BMI},
              {"avx", HAS_AVX, HAS_SSE4},
              {"avx2", HAS_AVX2, HAS_SSE4 | HAS_AVX},
              {"fma", HAS_FMA, HAS_SSE4 | HAS_AVX}};
  for (size_t length; *list; list += length + (list[length] == ',')) {
    length = strcspn(list, ",");
    if (!strncmp(list, "+avx512", strlen("+avx512")) || !strncmp(list, "+avx10", strlen("+avx10")))
      features |= LEVEL_4 & ~(HAS_LZCNT | HAS_BMI);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
      if (length == 1 + strlen(rows[i].name) && !strncmp(list + 1, rows[i].name, length - 1))
        features =
            *list == '+' ? features | rows[i].feature | rows[i].below : features & ~rows[i].feature;
  }
  return features & HAS_AVX && features & HAS_AVX2 ? features : features & ~(HAS_AVX2 | HAS_FMA);
}

/* A CPU that is not listed gets the baseline, which runs on it as well. */
static unsigned features_of_cpu(const char *cpu) {
  static const struct {
    const char *prefix;
    unsigned features;
  } cpus[] = {{"x86-64-v2", LEVEL_2},
              {"nehalem", LEVEL_2},
              {"westmere", LEVEL_2},
              {"sandybridge", LEVEL_2 | HAS_AVX},
              {"ivybridge", LEVEL_2 | HAS_AVX},
              {"x86-64-v3", LEVEL_3},
              {"x86-64-v4", LEVEL_4},
              {"haswell", LEVEL_3},
              {"broadwell", LEVEL_3},
              {"skylake-avx512", LEVEL_4},
              {"skylake_avx512", LEVEL_4},
              {"skylake", LEVEL_3},
              {"cascadelake", LEVEL_4},
              {"icelake", LEVEL_4},
              {"tigerlake", LEVEL_4},
              {"alderlake", LEVEL_3},
              {"sapphirerapids", LEVEL_4},
              {"znver1", LEVEL_3},
              {"znver2", LEVEL_3},
              {"znver3", LEVEL_3},
              {"znver", LEVEL_4},
              {"x86-64", 0}};
  for (size_t i = 0; i < COUNT_OF(cpus); i++)
    if (!strncmp(cpu, cpus[i].prefix, strlen(cpus[i].prefix)))
      return cpus[i].features;
  return *cpu ? MAY_HAVE_AVX512 : 0;
}

unsigned x64_features(struct module *module, LLVMValueRef function) {
  const char *cpu = string_attribute(module, function, "target-cpu");
  const char *list = string_attribute(module, function, "target-features");
  return apply_list(cpu ? features_of_cpu(cpu) : 0, list ? list : "");
}
