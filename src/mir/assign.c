/* Gives bundles their registers, longest first. A bundle that finds none free takes one from
 * bundles that have less use for it, and otherwise is split. */
#include "src/mir/allocation.h"

#include <float.h>

enum { WORD = 64, MOST_VICTIMS = 12 };

/* A victim must be this much lighter, which bounds how often a register changes hands. */
#define EVICTION_MARGIN 1.25F

/* The registers of a bank, for WORD points. */
struct row {
  uint64_t bits[MIR_BANK_SIZE];
};

/* For each register, in how many of the rows before this one it is clobbered. */
struct tally {
  uint32_t rows[MIR_BANK_SIZE];
};

struct bank {
  struct row *busy;      /* by a bundle or a clobber */
  struct row *clobbered; /* by a clobber */
  struct tally *clobbered_before;
  struct row *starts;              /* the first point of each assigned segment within each word */
  uint32_t *owners[MIR_BANK_SIZE]; /* by half the number of such a point: the bundle */
  uint32_t allocatable, ever_clobbered;
  const uint8_t *order; /* cheapest first */
  uint8_t count, rank[MIR_BANK_SIZE];
};

struct assignment {
  struct allocation *allocation;
  struct bank banks[MIR_BANKS];
  uint32_t searches;
};

static uint64_t bits_in_word(const struct segment *segment, uint32_t word) {
  uint64_t bits = ~UINT64_C(0);
  if (word == segment->from / WORD)
    bits <<= segment->from % WORD;
  if (word == (segment->to - 1) / WORD)
    bits &= ~UINT64_C(0) >> (WORD - 1 - (segment->to - 1) % WORD);
  return bits;
}

static struct bank *open_bank(struct assignment *state, unsigned number) {
  struct bank *bank = &state->banks[number];
  if (bank->busy)
    return bank;
  const struct mir_function *function = state->allocation->function;
  uint32_t words = function->instructions.count * POINTS / WORD + 1;
  bank->busy = NEW(function->arena, struct row, words);
  bank->clobbered = NEW(function->arena, struct row, words);
  bank->starts = NEW(function->arena, struct row, words);
  bank->order = function->target->order[number];
  bank->count = function->target->order_count[number];
  for (uint8_t i = 0; i < bank->count; i++) {
    bank->allocatable |= 1U << bank->order[i];
    bank->rank[bank->order[i]] = i;
  }
  bank->allocatable &= (uint32_t)~(function->reserved >> number * MIR_BANK_SIZE);
  for (uint32_t i = 0; i < function->instructions.count; i++) {
    const struct mir_instruction *instruction = &function->instructions.at[i];
    if (!instruction->clobbers)
      continue;
    /* A tied result's register is in use from the start, so it cannot be a clobbered one either. */
    bool is_tied =
        instruction->operand_count && mir_operands(function, instruction)->flags & MIR_TIED;
    bank->ever_clobbered |= (uint32_t)(instruction->clobbers >> number * MIR_BANK_SIZE);
    uint64_t points = 1 << CLOBBER_POINT | is_tied << WRITE_POINT;
    EACH_BIT (r, instruction->clobbers >> number * MIR_BANK_SIZE & bank->allocatable)
      bank->clobbered[i * POINTS / WORD].bits[r] |= points << i * POINTS % WORD;
  }
  bank->clobbered_before = NEW(function->arena, struct tally, words + 1);
  for (uint32_t word = 0; word < words; word++) {
    bank->busy[word] = bank->clobbered[word];
    for (unsigned r = 0; r < MIR_BANK_SIZE; r++)
      bank->clobbered_before[word + 1].rows[r] =
          bank->clobbered_before[word].rows[r] + (bank->clobbered[word].bits[r] != 0);
  }
  return bank;
}

/* Those of the candidates that nothing clobbers anywhere in the bundle. */
static uint32_t unclobbered(const struct bank *bank, const struct bundle *bundle,
                            uint32_t candidates) {
  EACH (segment, bundle->segments) {
    uint32_t first = segment->from / WORD, last = (segment->to - 1) / WORD;
    uint64_t head = bits_in_word(segment, first), tail = bits_in_word(segment, last);
    EACH_BIT (r, candidates)
      if (bank->clobbered[first].bits[r] & head || bank->clobbered[last].bits[r] & tail ||
          bank->clobbered_before[last].rows[r] > bank->clobbered_before[first + 1].rows[r])
        candidates &= ~(1U << r);
    if (!candidates)
      break;
  }
  return candidates;
}

static bool is_free(const struct bank *bank, const struct bundle *bundle, unsigned r) {
  const struct segment *segment = bundle->segments.at, *end = segment + bundle->segments.count;
  /* A long bundle that starts in a free stretch most often runs into another at its end. */
  uint32_t last = (end[-1].to - 1) / WORD;
  if (bank->busy[last].bits[r] & bits_in_word(end - 1, last))
    return false;
  for (; segment < end; segment++)
    for (uint32_t word = segment->from / WORD; word <= (segment->to - 1) / WORD; word++)
      if (bank->busy[word].bits[r] & bits_in_word(segment, word))
        return false;
  return true;
}

static void occupy(struct assignment *state, uint32_t number, unsigned r) {
  struct allocation *allocation = state->allocation;
  struct bundle *bundle = &allocation->bundles.at[number];
  struct web *web = &allocation->webs.at[bundle->web];
  struct bank *bank = &state->banks[web->bank];
  if (!bank->owners[r])
    bank->owners[r] = NEW_UNSET(allocation->arena, uint32_t,
                                (size_t)POINTS / 2 * allocation->function->instructions.count);
  EACH (segment, bundle->segments)
    for (uint32_t word = segment->from / WORD; word <= (segment->to - 1) / WORD; word++) {
      uint64_t bits = bits_in_word(segment, word);
      bank->busy[word].bits[r] |= bits;
      bank->starts[word].bits[r] |= bits & -bits;
      bank->owners[r][(word * WORD + __builtin_ctzll(bits)) / 2] = number;
    }
  bundle->location = mir_locate(MIR_IN_REGISTER, web->bank * MIR_BANK_SIZE + r);
  web->last_register = (uint8_t)(r + 1);
}

static void enqueue(struct allocation *allocation, uint32_t number) {
  heap_push(allocation->arena, &allocation->queue,
            heap_key(~allocation->bundles.at[number].size, number));
}

static void evict(struct assignment *state, struct bank *bank, uint32_t number, unsigned r) {
  struct bundle *bundle = &state->allocation->bundles.at[number];
  EACH (segment, bundle->segments)
    for (uint32_t word = segment->from / WORD; word <= (segment->to - 1) / WORD; word++) {
      bank->busy[word].bits[r] &= ~bits_in_word(segment, word);
      bank->starts[word].bits[r] &= ~bits_in_word(segment, word);
    }
  bundle->location = 0;
  enqueue(state->allocation, number);
}

struct victims {
  uint32_t bundles[MOST_VICTIMS], count;
  float heaviest;
};

/* Lists the bundles in the way in a register; fails if they are too many, or one is too heavy. */
static bool find_victims(struct assignment *state, const struct bank *bank,
                         const struct bundle *bundle, unsigned r, float too_heavy,
                         struct victims *victims) {
  uint32_t search = ++state->searches;
  EACH (segment, bundle->segments)
    for (uint32_t word = segment->from / WORD; word <= (segment->to - 1) / WORD; word++) {
      uint64_t taken = bank->busy[word].bits[r] & bits_in_word(segment, word);
      while (taken) {
        uint64_t up_to_last = ~UINT64_C(0) >> __builtin_clzll(taken);
        unsigned start = WORD - 1 - __builtin_clzll(bank->starts[word].bits[r] & up_to_last);
        taken &= (UINT64_C(1) << start) - 1;
        uint32_t number = bank->owners[r][(word * WORD + start) / 2];
        struct bundle *victim = &state->allocation->bundles.at[number];
        if (victim->visited == search)
          continue;
        if (victim->weight >= too_heavy || victims->count == MOST_VICTIMS)
          return false;
        victim->visited = search;
        victims->bundles[victims->count++] = number;
        victims->heaviest = MAX(victims->heaviest, victim->weight);
      }
    }
  return true;
}

static bool take_by_force(struct assignment *state, struct bank *bank, uint32_t number,
                          uint32_t candidates) {
  const struct bundle *bundle = &state->allocation->bundles.at[number];
  struct victims best = {
      .heaviest = bundle->stage == STAGE_MINIMAL ? FLT_MAX : bundle->weight / EVICTION_MARGIN};
  unsigned chosen = NONE;
  uint32_t spared = candidates & ~bank->ever_clobbered;
  EACH_BIT (r, spared | unclobbered(bank, bundle, candidates & ~spared)) {
    struct victims victims = {0};
    if (find_victims(state, bank, bundle, (unsigned)r, best.heaviest, &victims)) {
      best = victims;
      chosen = (unsigned)r;
    }
  }
  if (chosen == NONE)
    return false;
  for (uint32_t i = 0; i < best.count; i++)
    evict(state, bank, best.bundles[i], chosen);
  occupy(state, number, chosen);
  return true;
}

/* What each register would save in moves. */
struct wishes {
  uint32_t registers;
  float saved[MIR_BANK_SIZE]; /* only for those */
};

static void wish(struct wishes *wishes, unsigned r, float saved) {
  wishes->saved[r] = wishes->registers >> r & 1 ? wishes->saved[r] + saved : saved;
  wishes->registers |= 1U << r;
}

static void find_wishes(const struct allocation *allocation, const struct bundle *bundle,
                        struct wishes *wishes) {
  const struct web *webs = allocation->webs.at;
  wishes->registers = 0;
  if (webs[bundle->web].last_register)
    wish(wishes, webs[bundle->web].last_register - 1, bundle->benefit / 4);
  EACH (segment, bundle->segments) {
    mir_id partner = allocation->lifetimes[segment->value].partner;
    unsigned theirs = partner ? webs[allocation->lifetimes[partner].web].last_register : 0;
    if (theirs && segment->first_use < segment->end_use)
      wish(wishes, theirs - 1, block_at(allocation, segment->from)->frequency / 2);
    for (uint32_t i = segment->first_use; bundle->has_fixed_use && i < segment->end_use; i++) {
      struct use use = allocation->uses[i];
      const struct mir_operand *operand = &allocation->function->operands.at[use.operand];
      if (operand->flags & MIR_FIXED)
        wish(wishes, operand->other % MIR_BANK_SIZE, block_at(allocation, use.point)->frequency);
    }
  }
}

/* The free candidate that saves the most moves, or else the cheapest; or NONE. */
static unsigned choose_register(const struct allocation *allocation, const struct bank *bank,
                                const struct bundle *bundle, uint32_t candidates) {
  struct wishes wishes;
  find_wishes(allocation, bundle, &wishes);
  unsigned best = NONE;
  EACH_BIT (r, wishes.registers & candidates)
    if ((best == NONE || wishes.saved[r] > wishes.saved[best] ||
         (wishes.saved[r] == wishes.saved[best] && bank->rank[r] < bank->rank[best])) &&
        is_free(bank, bundle, (unsigned)r))
      best = (unsigned)r;
  if (best != NONE)
    return best;
  /* Most bundles lie within one word, or are ruled out by their first. */
  const struct segment *first = bundle->segments.at;
  const struct row *row = &bank->busy[first->from / WORD];
  uint64_t bits = bits_in_word(first, first->from / WORD);
  candidates &= ~wishes.registers;
  for (unsigned i = 0; i < bank->count; i++) {
    unsigned r = bank->order[i];
    if (!(row->bits[r] & bits) && candidates >> r & 1 && is_free(bank, bundle, r))
      return r;
  }
  return NONE;
}

static bool crosses_safepoint(const struct allocation *allocation, const struct bundle *bundle) {
  EACH (segment, bundle->segments)
    if (!is_empty(safepoints_in(allocation, segment)))
      return true;
  return false;
}

static void assign(struct assignment *state, uint32_t number) {
  struct allocation *allocation = state->allocation;
  const struct bundle *bundle = &allocation->bundles.at[number];
  const struct web *web = &allocation->webs.at[bundle->web];
  struct bank *bank = open_bank(state, web->bank);
  uint32_t candidates = bank->allocatable;
  if (web->traced && allocation->function->roots_on_stack && crosses_safepoint(allocation, bundle))
    candidates = 0;
  uint32_t costly =
      (uint32_t)(allocation->function->target->callee_saved >> web->bank * MIR_BANK_SIZE);
  unsigned r = bundle->stage == STAGE_QUICK_EXIT
                   ? choose_register(allocation, bank, bundle, candidates & ~costly)
                   : NONE;
  r = r == NONE ? choose_register(allocation, bank, bundle, candidates) : r;
  if (r != NONE)
    occupy(state, number, r);
  else if (bundle->stage == STAGE_REMAINDER || !take_by_force(state, bank, number, candidates))
    split_bundle(allocation, number);
}

void add_bundle(struct allocation *allocation, uint32_t web, segment_array segments,
                enum stage stage) {
  /* Keeps the shortest bundles from outweighing all others. */
  enum { SIZE_BIAS = 12 * POINTS };
  struct bundle bundle = {.segments = segments, .web = web, .stage = stage};
  if (!segments.count)
    return;
  EACH (segment, segments) {
    bundle.size += segment->to - segment->from;
    for (uint32_t i = segment->first_use; i < segment->end_use; i++) {
      struct use use = allocation->uses[i];
      unsigned flags = allocation->function->operands.at[use.operand].flags;
      bundle.benefit += block_at(allocation, use.point)->frequency * (flags & MIR_ANY ? 0.75F : 1);
      bundle.has_fixed_use |= (flags & MIR_FIXED) != 0;
    }
  }
  bundle.weight =
      stage == STAGE_MINIMAL ? FLT_MAX : bundle.benefit / (float)(bundle.size + SIZE_BIAS);
  PUSH(allocation->arena, allocation->bundles, bundle);
  if (stage != STAGE_IN_SLOT)
    enqueue(allocation, allocation->bundles.count - 1);
}

void assign_registers(struct allocation *allocation) {
  struct assignment state = {.allocation = allocation};
  RESERVE(allocation->arena, allocation->bundles,
          allocation->webs.count + allocation->webs.count / 2);
  range_array quick_exits = find_quick_exits(allocation);
  for (uint32_t web = 0; web < allocation->webs.count; web++)
    queue_web(allocation, web, &quick_exits);
  while (allocation->queue.count)
    assign(&state, heap_pop(&allocation->queue));
}
