// SPDX-License-Identifier: GPL-3.0-or-later
// The ids that a template's macros read in a row are a tuple. Tuples are numbered as they are met,
// and attributes are stored by those numbers. Templates such as %x[-1,0]/%x[0,0] and
// %x[0,0]/%x[1,0] read the same tuples, a row apart. They are a family, which numbers them once.
#include "formats/templates/memo.h"

enum {
  RUN = 64,          // rows whose slots are fetched together
  ARC_BITS = 5,      // of a key, for a direction or a distance
  STORED = 2,        // added to a stored attribute, so that SFIT_NO_ID is 1 and an empty slot is 0
  FAMILY_REACH = 64, // how many templates back the first of a family is looked for
};

// A template's place in its family. The fields from `members` on are used in the first alone.
typedef struct sfit_memo_page {
  struct sfit_memo_page *first;
  size_t member;
  ptrdiff_t shift; // in row r it reads the tuple that the first reads in row r + shift

  size_t members;
  ptrdiff_t least_shift;
  ptrdiff_t most_shift;
  unsigned bits;       // of a key, for each macro with a view
  sfit_key_map tuples; // with two macros or more. The number 0 is for ids that do not fit a key
  uint32_t *numbers;   // of the tuples in the rows last asked for, from row `least_shift` on
  size_t numbers_capacity;
  sfit_id_map attributes; // [tuples][members]
} page;

typedef struct sfit_memo_miss {
  size_t template;
  size_t at;  // in its family's `attributes`, or SFIT_NONE if it is not to be remembered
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

static bool read_same_tuples(const sfit_template *a, const sfit_template *b) {
  bool same = a->source == b->source && a->source != SFIT_SOURCE_ARC &&
              a->macro_count == b->macro_count && a->macro_count > 0;
  for (size_t m = 0; same && m < a->macro_count; m++) {
    const sfit_macro *x = &a->macros[m];
    const sfit_macro *y = &b->macros[m];
    same = x->view == y->view && !x->absolute && !y->absolute &&
           x->offset - a->macros[0].offset == y->offset - b->macros[0].offset;
  }
  return same;
}

static unsigned bits_per_view(const sfit_template *template) {
  size_t views = 0;
  for (size_t m = 0; m < template->macro_count; m++) {
    views += sfit_macro_has_view(&template->macros[m]);
  }
  const size_t taken = ARC_BITS * (template->macro_count - views);
  return (unsigned)sfit_min(taken <= 64 ? (64 - taken) / sfit_max(views, 1) : 0, 32);
}

static void join_family(const sfit_template *templates, size_t t, page *pages) {
  size_t f = t - sfit_min(t, FAMILY_REACH);
  while (f < t && (pages[f].member > 0 || !read_same_tuples(&templates[f], &templates[t]))) {
    f++;
  }
  page *first = &pages[f];
  const ptrdiff_t shift = templates[t].macros[0].offset - templates[f].macros[0].offset;
  pages[t].first = first;
  pages[t].member = first->members++;
  pages[t].shift = shift;
  pages[t].bits = bits_per_view(&templates[t]);
  first->least_shift = shift < first->least_shift ? shift : first->least_shift;
  first->most_shift = shift > first->most_shift ? shift : first->most_shift;
}

bool sfit_memo_start(sfit_memo *memo, sfit_reader *reader, const sfit_tracks *tracks) {
  const sfit_templates *templates = tracks->templates;
  memo->reader = reader;
  memo->tracks = tracks;
  memo->pages = sfit_allocate(templates->count, sizeof *memo->pages);
  for (size_t t = 0; memo->pages != NULL && t < templates->count; t++) {
    join_family(templates->items, t, memo->pages);
  }
  return memo->pages != NULL;
}

static sfit_span macro_value(const sfit_memo *memo, const sfit_macro *macro, uint32_t id) {
  if (!sfit_macro_has_view(macro)) {
    return sfit_span_of(macro->kind == SFIT_MACRO_DIRECTION ? directions[id] : distances[id]);
  }
  const sfit_names *values = &memo->tracks->tracks[macro->view].values;
  return (sfit_span){sfit_names_text(values, id), sfit_names_length(values, id)};
}

// Spells out the attribute that template t gives for one row.
static void add_miss(sfit_memo *memo, const sfit_operand *operands, size_t row, size_t t, size_t at,
                     uint32_t *found) {
  const sfit_template *template = &memo->tracks->templates->items[t];
  sfit_span values[SFIT_MAX_MACROS];
  size_t length = template->text.length;
  for (size_t m = 0; m < template->macro_count; m++) {
    const sfit_macro *macro = &template->macros[m];
    values[m] = macro_value(memo, macro, operands[m].ids[row * operands[m].stride]);
    length += values[m].length - (macro->end - macro->start);
  }
  char *name = sfit_buffer_extend(&memo->names, length);
  if (name == NULL || !SFIT_RESERVE(memo->misses, memo->misses_capacity, memo->miss_count + 1)) {
    memo->reader->failed = true;
    return;
  }
  size_t done = 0;
  for (size_t m = 0; m < template->macro_count; m++) {
    const size_t before = template->macros[m].start - done;
    sfit_copy_short(name, template->text.text + done, before);
    sfit_copy_short(name + before, values[m].text, values[m].length);
    name += before + values[m].length;
    done = template->macros[m].end;
  }
  sfit_copy_short(name, template->text.text + done, template->text.length - done);
  memo->misses[memo->miss_count++] = (miss){t, at, memo->names.length, found};
}

static size_t value_count(const sfit_memo *memo, const sfit_macro *macro) {
  return sfit_macro_has_view(macro) ? memo->tracks->tracks[macro->view].values.count
                                    : SFIT_COUNT_OF(distances);
}

// The keys of `count` rows from `first` on. False if some id may not fit its bits.
static bool pack_keys(const sfit_memo *memo, size_t t, const sfit_operand *operands,
                      ptrdiff_t first, size_t count, uint64_t *keys) {
  const sfit_template *template = &memo->tracks->templates->items[t];
  bool fits = memo->pages[t].bits > 0;
  for (size_t m = 0; m < template->macro_count; m++) {
    const unsigned bits =
        sfit_macro_has_view(&template->macros[m]) ? memo->pages[t].bits : ARC_BITS;
    const size_t stride = operands[m].stride;
    const uint32_t *ids = operands[m].ids + first * (ptrdiff_t)stride;
    fits &= value_count(memo, &template->macros[m]) <= (uint64_t)1 << bits;
    for (size_t i = 0; i < count; i++) {
      keys[i] = (m > 0 ? keys[i] << bits : 0) | ids[i * stride];
    }
  }
  return fits;
}

// Sets the `numbers` of the family whose first template is t, for all its members' `count` rows.
static bool number_tuples(sfit_memo *memo, size_t t, const sfit_operand *operands, size_t count) {
  page *self = &memo->pages[t];
  count += (size_t)(self->most_shift - self->least_shift);
  if (!SFIT_RESERVE(self->numbers, self->numbers_capacity, count)) {
    return false;
  }
  const size_t macros = memo->tracks->templates->items[t].macro_count;
  if (macros <= 1) { // the same in every row
    for (size_t i = 0; i < count; i++) {
      self->numbers[i] = macros == 1 ? operands[0].ids[0] : 0;
    }
    return true;
  }
  if (!sfit_key_map_reserve(&self->tuples, count)) {
    return false;
  }
  sfit_key_map tuples = self->tuples;
  for (size_t first = 0; first < count; first += RUN) {
    const size_t rows = sfit_min(RUN, count - first);
    uint64_t keys[RUN];
    size_t homes[RUN];
    if (!pack_keys(memo, t, operands, self->least_shift + (ptrdiff_t)first, rows, keys)) {
      memset(self->numbers, 0, count * sizeof *self->numbers);
      break;
    }
    for (size_t i = 0; i < rows; i++) {
      homes[i] = sfit_key_map_home(&tuples, keys[i]);
      __builtin_prefetch(&tuples.slots[homes[i]]);
    }
    for (size_t i = 0; i < rows; i++) {
      sfit_key_slot *slot = sfit_key_map_probe(&tuples, keys[i], homes[i]);
      if (slot->number == 0) {
        *slot = (sfit_key_slot){keys[i], (uint32_t)++tuples.count};
      }
      self->numbers[first + i] = slot->number;
    }
  }
  self->tuples = tuples;
  return true;
}

// The numbers of the tuples that template t reads, or null if no memory is left. A single id is its
// own number.
static const uint32_t *find_numbers(sfit_memo *memo, size_t t, const sfit_operand *operands,
                                    size_t count) {
  const sfit_template *template = &memo->tracks->templates->items[t];
  const page *self = &memo->pages[t];
  page *family = self->first;
  const bool single = template->macro_count == 1 && operands[0].stride == 1;
  if (self == family) {
    const size_t tuples = template->macro_count == 1 ? value_count(memo, &template->macros[0]) : 0;
    if ((!single && !number_tuples(memo, t, operands, count)) ||
        !sfit_id_map_cover(&family->attributes,
                           sfit_max(tuples, family->tuples.count + 1) * family->members)) {
      return NULL;
    }
  }
  return single ? operands[0].ids : family->numbers + (self->shift - family->least_shift);
}

// Returns the first row from `row` on whose attribute is not stored, or `count`.
static size_t copy_stored(const uint32_t *attributes, size_t members, const uint32_t *numbers,
                          size_t row, size_t count, uint32_t *found, size_t stride) {
#pragma GCC unroll 4
  for (size_t cell = row * stride; row < count; row++, cell += stride) {
    const uint32_t stored = attributes[numbers[row] * members];
    if (stored == 0) {
      break;
    }
    found[cell] = stored - STORED;
  }
  return row;
}

void sfit_memo_ask(sfit_memo *memo, size_t template, const sfit_operand *operands, size_t count,
                   uint32_t *found, size_t stride) {
  if (!memo->remembering) {
    for (size_t i = 0; i < count; i++) {
      add_miss(memo, operands, i, template, SFIT_NONE, &found[i * stride]);
    }
    return;
  }
  const uint32_t *numbers =
      memo->reader->failed ? NULL : find_numbers(memo, template, operands, count);
  if (numbers == NULL) {
    memo->reader->failed = true;
    return;
  }
  const page *self = &memo->pages[template];
  const size_t members = self->first->members;
  const uint32_t *attributes = self->first->attributes.slots + self->member;
  for (size_t i = 0;; i++) {
    i = copy_stored(attributes, members, numbers, i, count, found, stride);
    if (i == count) {
      return;
    }
    const size_t number = numbers[i];
    const bool keyed = number > 0 || self->first->tuples.slots == NULL;
    const size_t at = keyed ? number * members + self->member : SFIT_NONE;
    add_miss(memo, operands, i, template, at, &found[i * stride]);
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
    if (misses[i].at != SFIT_NONE) {
      page *family = memo->pages[misses[i].template].first;
      family->attributes.slots[misses[i].at] = *misses[i].found + STORED;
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

size_t sfit_memo_tuple_bytes(const sfit_memo *memo) {
  size_t bytes = 0;
  for (size_t t = 0; t < memo->tracks->templates->count; t++) {
    if (memo->tracks->templates->items[t].macro_count > 1) {
      bytes += memo->pages[t].attributes.count * sizeof(uint32_t) +
               memo->pages[t].tuples.slot_count * sizeof(sfit_key_slot);
    }
  }
  return bytes;
}

size_t sfit_memo_bytes(const sfit_memo *memo) {
  size_t bytes = sfit_memo_tuple_bytes(memo);
  for (size_t t = 0; t < memo->tracks->templates->count; t++) {
    const sfit_template *template = &memo->tracks->templates->items[t];
    if (template->macro_count == 1) {
      bytes += value_count(memo, &template->macros[0]) * sizeof(uint32_t);
    }
  }
  return bytes;
}

void sfit_memo_free(sfit_memo *memo) {
  for (size_t t = 0; memo->pages != NULL && t < memo->tracks->templates->count; t++) {
    free(memo->pages[t].attributes.slots);
    free(memo->pages[t].tuples.slots);
    free(memo->pages[t].numbers);
  }
  free(memo->pages);
  free(memo->misses);
  sfit_buffer_free(&memo->names);
  *memo = (sfit_memo){0};
}
