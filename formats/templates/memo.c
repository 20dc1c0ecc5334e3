// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/memo.h"

enum {
  RUN = 64,     // rows whose slots are fetched together
  ARC_BITS = 5, // of a key, for a direction or a distance
  STORED = 2,   // added to a stored attribute, so that SFIT_NO_ID is 1 and an empty slot is 0
};

typedef struct slot {
  uint64_t key;
  uint32_t stored;
} slot;

// One template's attributes by key, which packs the ids of its macros.
typedef struct sfit_memo_page {
  unsigned bits;      // of a key, for each macro with a view
  sfit_id_map direct; // with at most one macro
  slot *slots;        // with more
  size_t slot_count;  // a power of two
  size_t used;
} page;

typedef struct sfit_memo_miss {
  size_t template;
  uint64_t key;
  bool keyed; // false if it is not to be remembered, as when the ids were too large to pack
  size_t end; // in `names`
  uint32_t *found;
} miss;

static const char *const directions[] = {"root", "left", "right"};
static const char *const distances[] = {"root", "-1",  "+1",  "-2",   "+2",  "-3",
                                        "+3",   "-4",  "+4",  "-5",   "+5",  "-10",
                                        "+10",  "-20", "+20", "-far", "+far"};

uint32_t sfit_arc_direction(ptrdiff_t offset) {
  return offset == 0 ? 0 : 1U + (offset > 0);
}

uint32_t sfit_arc_distance(ptrdiff_t offset) {
  const ptrdiff_t size = offset < 0 ? -offset : offset;
  const uint32_t bin = size <= 5 ? (uint32_t)size : 6U + (size > 10) + (size > 20);
  return 2 * bin - (offset < 0);
}

bool sfit_memo_start(sfit_memo *memo, sfit_reader *reader, const sfit_tracks *tracks) {
  const sfit_templates *templates = tracks->templates;
  memo->reader = reader;
  memo->tracks = tracks;
  memo->pages = sfit_allocate(templates->count, sizeof *memo->pages);
  for (size_t t = 0; memo->pages != NULL && t < templates->count; t++) {
    const sfit_template *template = &templates->items[t];
    size_t views = 0;
    for (size_t m = 0; m < template->macro_count; m++) {
      views += sfit_macro_has_view(&template->macros[m]);
    }
    const size_t taken = ARC_BITS * (template->macro_count - views);
    const size_t bits = taken <= 64 ? (64 - taken) / sfit_max(views, 1) : 0;
    memo->pages[t].bits = (unsigned)sfit_min(bits, 32);
  }
  return memo->pages != NULL;
}

static size_t home(const page *self, uint64_t key) {
  key *= 0x9e3779b97f4a7c15U;
  return (size_t)((key ^ key >> 32) * 0xbf58476d1ce4e5b9U >> 32) & (self->slot_count - 1);
}

static slot *probe(const page *self, uint64_t key, size_t i) {
  while (self->slots[i].stored != 0 && self->slots[i].key != key) {
    i = (i + 1) & (self->slot_count - 1);
  }
  return &self->slots[i];
}

// Keeps room for one more, with the slots at most two thirds full.
static bool make_room(sfit_memo *memo, page *self) {
  if (3 * (self->used + 1) <= 2 * self->slot_count) {
    return true;
  }
  page grown = *self;
  grown.slot_count = sfit_max(2 * self->slot_count, 64);
  grown.slots = sfit_allocate_aligned(grown.slot_count, sizeof *grown.slots);
  if (grown.slots == NULL) {
    return false;
  }
  for (size_t i = 0; i < self->slot_count; i++) {
    const slot old = self->slots[i];
    if (old.stored != 0) {
      *probe(&grown, old.key, home(&grown, old.key)) = old;
    }
  }
  memo->bytes += (grown.slot_count - self->slot_count) * sizeof *grown.slots;
  free(self->slots);
  *self = grown;
  return true;
}

static sfit_span macro_value(const sfit_memo *memo, const sfit_macro *macro, uint32_t id) {
  if (!sfit_macro_has_view(macro)) {
    return sfit_span_of(macro->kind == SFIT_MACRO_DIRECTION ? directions[id] : distances[id]);
  }
  const sfit_names *values = &memo->tracks->tracks[macro->view].values;
  return (sfit_span){sfit_names_text(values, id), sfit_names_length(values, id)};
}

// Spells out the attribute of one row.
static void add_miss(sfit_memo *memo, const sfit_operand *operands, size_t row, miss missed) {
  const sfit_template *template = &memo->tracks->templates->items[missed.template];
  sfit_span pieces[2 * SFIT_MAX_MACROS + 1];
  size_t count = 0;
  size_t done = 0;
  size_t length = template->text.length;
  for (size_t m = 0; m < template->macro_count; m++) {
    const sfit_macro *macro = &template->macros[m];
    pieces[count++] = (sfit_span){template->text.text + done, macro->start - done};
    const sfit_span value = macro_value(memo, macro, operands[m].ids[row * operands[m].stride]);
    pieces[count++] = value;
    length = length - (macro->end - macro->start) + value.length;
    done = macro->end;
  }
  pieces[count] = sfit_span_from(template->text, done);
  count += done < template->text.length;
  char *name = sfit_buffer_extend(&memo->names, length);
  if (name == NULL || !SFIT_RESERVE(memo->misses, memo->misses_capacity, memo->miss_count + 1)) {
    memo->reader->failed = true;
    return;
  }
  for (size_t p = 0, at = 0; p < count; at += pieces[p++].length) {
    memcpy(name + at, pieces[p].text, pieces[p].length);
  }
  memo->misses[memo->miss_count] = missed;
  memo->misses[memo->miss_count++].end = memo->names.length;
}

static size_t value_count(const sfit_memo *memo, const sfit_macro *macro) {
  return sfit_macro_has_view(macro) ? memo->tracks->tracks[macro->view].values.count
                                    : SFIT_COUNT_OF(distances);
}

static void ask_direct(sfit_memo *memo, size_t t, const sfit_operand *operands, size_t count,
                       uint32_t *found, size_t stride) {
  static const uint32_t zero = 0;
  const sfit_template *template = &memo->tracks->templates->items[t];
  const bool constant = template->macro_count == 0;
  const sfit_operand only = constant ? (sfit_operand){&zero, 0} : operands[0];
  sfit_id_map *direct = &memo->pages[t].direct;
  const size_t before = direct->count;
  if (!sfit_id_map_cover(direct, constant ? 1 : value_count(memo, &template->macros[0]))) {
    memo->reader->failed = true;
    return;
  }
  memo->bytes += (direct->count - before) * sizeof *direct->slots;
  const uint32_t *slots = direct->slots;
  for (size_t i = 0; i < count; i++) {
    const uint32_t key = only.ids[i * only.stride];
    const uint32_t stored = slots[key];
    found[i * stride] = stored - STORED;
    if (stored == 0) {
      add_miss(memo, operands, i, (miss){t, key, true, .found = &found[i * stride]});
    }
  }
}

// The keys of rows first..first + count. False if some id may not fit its bits.
static bool pack_keys(const sfit_memo *memo, size_t t, const sfit_operand *operands, size_t first,
                      size_t count, uint64_t *keys) {
  const sfit_template *template = &memo->tracks->templates->items[t];
  bool fits = memo->pages[t].bits > 0;
  memset(keys, 0, count * sizeof *keys);
  for (size_t m = 0; m < template->macro_count; m++) {
    const unsigned bits =
        sfit_macro_has_view(&template->macros[m]) ? memo->pages[t].bits : ARC_BITS;
    const sfit_operand operand = operands[m];
    fits &= value_count(memo, &template->macros[m]) <= (uint64_t)1 << bits;
    for (size_t i = 0; i < count; i++) {
      keys[i] = keys[i] << bits | operand.ids[(first + i) * operand.stride];
    }
  }
  return fits;
}

void sfit_memo_ask(sfit_memo *memo, size_t template, const sfit_operand *operands, size_t count,
                   uint32_t *found, size_t stride) {
  if (!memo->remembering) {
    for (size_t i = 0; i < count; i++) {
      add_miss(memo, operands, i, (miss){template, .found = &found[i * stride]});
    }
    return;
  }
  if (memo->tracks->templates->items[template].macro_count <= 1) {
    ask_direct(memo, template, operands, count, found, stride);
    return;
  }
  if (!make_room(memo, &memo->pages[template])) {
    memo->reader->failed = true;
    return;
  }
  const page self = memo->pages[template];
  for (size_t first = 0; first < count; first += RUN) {
    const size_t rows = sfit_min(RUN, count - first);
    uint64_t keys[RUN];
    size_t homes[RUN];
    const bool keyed = pack_keys(memo, template, operands, first, rows, keys);
    for (size_t i = 0; i < rows; i++) {
      homes[i] = home(&self, keys[i]);
      __builtin_prefetch(&self.slots[homes[i]]);
    }
    for (size_t i = 0; i < rows; i++) {
      const uint32_t stored = keyed ? probe(&self, keys[i], homes[i])->stored : 0;
      uint32_t *cell = &found[(first + i) * stride];
      *cell = stored - STORED;
      if (stored == 0) {
        add_miss(memo, operands, first + i, (miss){template, keys[i], keyed, .found = cell});
      }
    }
  }
}

static void remember(sfit_memo *memo, const miss *missed, uint32_t attribute) {
  page *self = &memo->pages[missed->template];
  if (self->slots == NULL) {
    self->direct.slots[missed->key] = attribute + STORED;
  } else if (make_room(memo, self)) {
    slot *place = probe(self, missed->key, home(self, missed->key));
    self->used += place->stored == 0;
    *place = (slot){missed->key, attribute + STORED};
  }
}

// A look-up waits for memory three times: the slot, the name's start and its text. Each pass starts
// one of those for the whole run.
static void look_up(sfit_memo *memo, size_t first, size_t count) {
  const sfit_attributes *attributes = memo->reader->data->vocabulary->attributes;
  const miss *misses = memo->misses + first;
  sfit_source sources[RUN];
  sfit_span names[RUN];
  uint32_t hashes[RUN];
  for (size_t i = 0, start = first > 0 ? misses[-1].end : 0; i < count; start = misses[i++].end) {
    sources[i] = memo->tracks->templates->items[misses[i].template].source;
    names[i] = (sfit_span){memo->names.bytes + start, misses[i].end - start};
    hashes[i] = sfit_reader_hash_name(memo->reader, sources[i], names[i]);
  }
  for (size_t i = 0; i < count; i++) {
    sfit_names_prefetch(&attributes[sources[i]].names, hashes[i], false);
  }
  for (size_t i = 0; i < count; i++) {
    sfit_names_prefetch(&attributes[sources[i]].names, hashes[i], true);
  }
  for (size_t i = 0; i < count && !memo->reader->failed; i++) {
    *misses[i].found = sfit_reader_hashed(memo->reader, sources[i], names[i], hashes[i],
                                          memo->tracks->templates->items[misses[i].template].kind);
    if (misses[i].keyed) {
      remember(memo, &misses[i], *misses[i].found);
    }
  }
}

void sfit_memo_resolve(sfit_memo *memo) {
  for (size_t first = 0; first < memo->miss_count && !memo->reader->failed; first += RUN) {
    look_up(memo, first, sfit_min(RUN, memo->miss_count - first));
  }
  memo->remembering = true;
  memo->miss_count = 0;
  sfit_buffer_clear(&memo->names);
}

void sfit_memo_free(sfit_memo *memo) {
  for (size_t t = 0; memo->pages != NULL && t < memo->tracks->templates->count; t++) {
    free(memo->pages[t].direct.slots);
    free(memo->pages[t].slots);
  }
  free(memo->pages);
  free(memo->misses);
  sfit_buffer_free(&memo->names);
  *memo = (sfit_memo){0};
}
