/* Finds what a function's processor can do, from its name and its list of features. */
#include "src/ir/calls.h"
#include "src/x64/x64.h"

#include <stdio.h>
#include <string.h>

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

/* The 64-bit processors that LLVM 22 knows. Each name has a space on both sides. */
static const struct family {
  unsigned features;
  const char *names;
} families[] = {
    {0, " x86-64 generic amdfam10 athlon-fx athlon64 athlon64-sse3 atom barcelona bonnell btver1"
        " core2 core_2_duo_sse4_1 core_2_duo_ssse3 k8 k8-sse3 nocona opteron opteron-sse3 penryn "},
    {LEVEL_2, " x86-64-v2 atom_sse4_2 atom_sse4_2_movbe core_aes_pclmulqdq core_i7_sse4_2 corei7"
              " goldmont goldmont-plus goldmont_plus nehalem silvermont slm tremont westmere "},
    {LEVEL_2 | HAS_AVX, " bdver1 bdver2 bdver3 btver2 core-avx-i core_2nd_gen_avx core_3rd_gen_avx"
                        " corei7-avx ivybridge sandybridge "},
    {LEVEL_3, " x86-64-v3 alderlake arrowlake arrowlake-s arrowlake_s bdver4 broadwell"
              " clearwaterforest core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx core_5th_gen_avx"
              " core_5th_gen_avx_tsx gracemont grandridge haswell lunarlake meteorlake pantherlake"
              " raptorlake sierraforest skylake wildcatlake znver1 znver2 znver3 "},
    {LEVEL_4, " x86-64-v4 cannonlake cascadelake cooperlake diamondrapids emeraldrapids"
              " graniterapids graniterapids-d graniterapids_d icelake-client icelake-server"
              " icelake_client icelake_server knl knm mic_avx512 novalake rocketlake sapphirerapids"
              " skx skylake-avx512 skylake_avx512 tigerlake znver4 znver5 "}};

static const struct family *family_of(const char *cpu) {
  char word[32];
  if (strchr(cpu, ' ') || snprintf(word, sizeof word, " %s ", cpu) >= (int)sizeof word)
    return NULL;
  for (size_t i = 0; i < COUNT_OF(families); i++)
    if (strstr(families[i].names, word))
      return &families[i];
  return NULL;
}

bool x64_knows_cpu(const char *cpu) {
  return family_of(cpu);
}

/* A module may name a later CPU. It gets the baseline, which runs on it as well. */
static unsigned features_of_cpu(const char *cpu) {
  const struct family *family = family_of(*cpu ? cpu : "generic");
  return family ? family->features : MAY_HAVE_AVX512;
}

unsigned x64_features(struct module *module, LLVMValueRef function) {
  const char *cpu = string_attribute(module, function, "target-cpu");
  const char *list = string_attribute(module, function, "target-features");
  return apply_list(cpu ? features_of_cpu(cpu) : 0, list ? list : "");
}
