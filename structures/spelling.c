// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/spelling.h"

#include "core/base/memory.h"

// ---- Schemes ----

// The letters for a single, a first, a last and a middle item: in a segment that stands apart, and
// in one that touches another of its type on the side that the scheme marks.
static const struct {
  char letters[2][SFIT_TAG_ROLES + 1];
  bool marks_starts;
} schemes[SFIT_SCHEMES] = {
    [SFIT_SCHEME_IOB2] = {{"BBII", "BBII"}, true},
    [SFIT_SCHEME_IOBS] = {{"SBII", "SBII"}, false},
    [SFIT_SCHEME_IOBES] = {{"SBEI", "SBEI"}, false},
    [SFIT_SCHEME_IOB1] = {{"IIII", "BBII"}, true},
    [SFIT_SCHEME_IOE2] = {{"EIEI", "EIEI"}, false},
    [SFIT_SCHEME_IOE1] = {{"IIII", "EIEI"}, false},
    [SFIT_SCHEME_IOBE_B] = {{"BBEI", "BBEI"}, false},
    [SFIT_SCHEME_IOBE_E] = {{"EBEI", "EBEI"}, false},
};

static sfit_tag_role letter_of(sfit_scheme scheme, bool touching, sfit_tag_role role) {
  return sfit_tag_parse((char[]){schemes[scheme].letters[touching][role], '\0'}).role;
}

sfit_tag_role sfit_scheme_letter(sfit_scheme scheme, sfit_tag_role role) {
  return letter_of(scheme, false, role);
}

// Whether the scheme writes that letter at the start of a segment, or at its end.
static bool fits_edge(sfit_scheme scheme, sfit_tag_role letter, bool start, bool touching) {
  const bool marked = touching && schemes[scheme].marks_starts == start;
  const sfit_tag_role role = start ? SFIT_TAG_FIRST : SFIT_TAG_LAST;
  // The mark on a single item may be for its other side.
  return letter >= SFIT_TAG_OUTSIDE || letter == letter_of(scheme, marked, role) ||
         letter == letter_of(scheme, marked, SFIT_TAG_SINGLE) ||
         (schemes[scheme].marks_starts != start &&
          letter == letter_of(scheme, true, SFIT_TAG_SINGLE));
}

static bool uses_letter(sfit_scheme scheme, sfit_tag_role letter) {
  bool used = letter >= SFIT_TAG_OUTSIDE;
  for (sfit_tag_role role = 0; role < SFIT_TAG_ROLES; role++) {
    used |= letter == letter_of(scheme, false, role) || letter == letter_of(scheme, true, role);
  }
  return used;
}

static bool fits_step(sfit_scheme scheme, sfit_tag_role before, sfit_tag_role after, bool alike) {
  if (alike && sfit_tags_join((sfit_tag){before, ""}, (sfit_tag){after, ""})) {
    return (before == SFIT_TAG_MIDDLE || before == letter_of(scheme, true, SFIT_TAG_FIRST)) &&
           uses_letter(scheme, after);
  }
  return fits_edge(scheme, before, false, alike) && fits_edge(scheme, after, true, alike);
}

enum { KINDS = SFIT_TAG_NONE + 1 };

// Steps between known tags, by their roles and by whether they have one type. An edge counts as O.
static void count_steps(const sfit_problem *problem, const sfit_outputs *outputs,
                        size_t steps[KINDS][KINDS][2]) {
  for (size_t e = 0; outputs != NULL && e < outputs->count; e++) {
    sfit_tag before = {SFIT_TAG_OUTSIDE, ""};
    bool known_before = true;
    for (size_t i = outputs->starts[e]; i <= outputs->starts[e + 1]; i++) {
      const bool edge = i == outputs->starts[e + 1];
      const bool known = edge || (size_t)outputs->values[i] < problem->label_count;
      const sfit_tag tag =
          sfit_tag_parse(known && !edge ? problem->labels[outputs->values[i]] : "O");
      const bool alike = sfit_tag_is_in_span(before) && sfit_tag_is_in_span(tag) &&
                         strcmp(before.type, tag.type) == 0;
      steps[before.role][tag.role][alike] += known && known_before;
      before = tag;
      known_before = known;
    }
  }
}

// Ties go to a scheme that uses every letter among the labels, and then to one that can open a span
// with them.
sfit_scheme sfit_scheme_of(const sfit_problem *problem, const sfit_outputs *outputs) {
  size_t steps[KINDS][KINDS][2] = {0};
  bool present[KINDS] = {false};
  count_steps(problem, outputs, steps);
  for (size_t label = 0; label < problem->label_count; label++) {
    present[sfit_tag_parse(problem->labels[label]).role] = true;
  }
  sfit_scheme best = 0;
  size_t least = SIZE_MAX;
  for (sfit_scheme scheme = 0; scheme < SFIT_SCHEMES; scheme++) {
    size_t faults = 0;
    bool unused = false;
    for (sfit_tag_role a = 0; a <= SFIT_TAG_OUTSIDE; a++) {
      unused |= present[a] && !uses_letter(scheme, a);
      for (sfit_tag_role b = 0; b <= SFIT_TAG_OUTSIDE; b++) {
        faults += fits_step(scheme, a, b, false) ? 0 : steps[a][b][0];
        faults += fits_step(scheme, a, b, true) ? 0 : steps[a][b][1];
      }
    }
    const size_t rank =
        4 * faults + (unused ? 2 : 0) + !present[letter_of(scheme, false, SFIT_TAG_FIRST)];
    best = rank < least ? scheme : best;
    least = sfit_min(rank, least);
  }
  return best;
}

// ---- The labels ----

static sfit_segment_type type_without_tags(const char *name) {
  sfit_segment_type type = {.name = name};
  for (size_t role = 0; role < SFIT_TAG_ROLES; role++) {
    type.tags[role] = type.touching[role] = SFIT_NO_TAG;
  }
  return type;
}

static size_t find_type(sfit_spelling *spelling, const char *name) {
  size_t type = 0;
  while (type < spelling->span_types && strcmp(spelling->types[type].name, name) != 0) {
    type++;
  }
  if (type == spelling->span_types) {
    spelling->types[spelling->span_types++] = type_without_tags(name);
  }
  return type;
}

// Files each label under the role that its letter names.
static sfit_status read_labels(sfit_problem *problem, const char *user, sfit_spelling *spelling) {
  int32_t outside = SFIT_NO_TAG;
  for (size_t label = 0; label < problem->label_count; label++) {
    const sfit_tag tag = spelling->tags[label] = sfit_tag_parse(problem->labels[label]);
    if (tag.role == SFIT_TAG_OUTSIDE) {
      outside = (int32_t)label;
      continue;
    }
    if (tag.role == SFIT_TAG_NONE) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "%s needs span tags such as B-NP, I-NP and O, and the label '%s' is none; "
                       "correct it, point data.label at such a column, or use a plain chain",
                       user, problem->labels[label]);
    }
    const size_t type = spelling->label_types[label] = find_type(spelling, tag.type);
    int32_t *slot = &spelling->types[type].tags[tag.role];
    if (*slot != SFIT_NO_TAG) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "the labels '%s' and '%s' are the same tag; write it one way",
                       problem->labels[*slot], problem->labels[label]);
    }
    *slot = (int32_t)label;
  }
  spelling->type_count = spelling->span_types;
  if (outside != SFIT_NO_TAG) {
    sfit_segment_type *type = &spelling->types[spelling->type_count];
    *type = type_without_tags("O");
    type->tags[SFIT_TAG_SINGLE] = type->touching[SFIT_TAG_SINGLE] = outside;
    spelling->label_types[outside] = spelling->type_count++;
  }
  return SFIT_OK;
}

// In IOB and IOE, a segment that stands apart reads the same with the mark and with I. So a type
// that lacks one of the two uses the other.
static void apply_scheme(sfit_spelling *spelling, sfit_scheme scheme, sfit_segment_type *type) {
  const sfit_segment_type by_letter = *type;
  const bool one_mark = !uses_letter(scheme, SFIT_TAG_FIRST) || spelling->marks_starts;
  for (sfit_tag_role role = 0; role < SFIT_TAG_ROLES; role++) {
    const int32_t touching = by_letter.tags[letter_of(scheme, true, role)];
    int32_t apart = by_letter.tags[letter_of(scheme, false, role)];
    if (apart == SFIT_NO_TAG && one_mark) {
      apart = touching != SFIT_NO_TAG ? touching : by_letter.tags[SFIT_TAG_MIDDLE];
    }
    type->tags[role] = apart;
    type->touching[role] = touching;
    spelling->reads_neighbour |= touching != apart && touching != SFIT_NO_TAG;
  }
}

sfit_status sfit_spelling_create(sfit_problem *problem, const char *user, sfit_scheme scheme,
                                 sfit_spelling *spelling) {
  const size_t labels = problem->label_count;
  *spelling = (sfit_spelling){.label_count = labels, .marks_starts = schemes[scheme].marks_starts};
  spelling->tags = problem->allocate(problem, labels + 1, sizeof *spelling->tags);
  spelling->label_types = problem->allocate(problem, labels + 1, sizeof *spelling->label_types);
  spelling->types = problem->allocate(problem, labels + 1, sizeof *spelling->types);
  if (spelling->tags == NULL || spelling->label_types == NULL || spelling->types == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(read_labels(problem, user, spelling));
  for (size_t t = 0; t < spelling->span_types; t++) {
    apply_scheme(spelling, scheme, &spelling->types[t]);
  }
  return SFIT_OK;
}

// ---- Segments ----

bool sfit_spelling_has(const sfit_spelling *spelling, size_t type, size_t length) {
  const int32_t *tags = spelling->types[type].tags;
  if (length == 1) {
    return tags[SFIT_TAG_SINGLE] != SFIT_NO_TAG;
  }
  return tags[SFIT_TAG_FIRST] != SFIT_NO_TAG && tags[SFIT_TAG_LAST] != SFIT_NO_TAG &&
         (length == 2 || tags[SFIT_TAG_MIDDLE] != SFIT_NO_TAG);
}

bool sfit_spelling_may_follow(const sfit_spelling *spelling, size_t before, size_t after) {
  const sfit_segment_type *type = &spelling->types[after];
  return before != after || type->touching[SFIT_TAG_SINGLE] != SFIT_NO_TAG ||
         type->tags[SFIT_TAG_SINGLE] == SFIT_NO_TAG;
}

sfit_status sfit_spelling_check(const sfit_spelling *spelling, sfit_segment segment, size_t before,
                                sfit_error *error) {
  if (sfit_spelling_has(spelling, segment.type, segment.length) &&
      (segment.start == 0 || sfit_spelling_may_follow(spelling, before, segment.type))) {
    return SFIT_OK;
  }
  return SFIT_FAIL(error, SFIT_IMPOSSIBLE,
                   "the labels lack the tags for the '%s' segment of length %zu at item %zu; write "
                   "all the data in one tag scheme",
                   spelling->types[segment.type].name, segment.length, segment.start + 1);
}

sfit_segment sfit_spelling_read(const sfit_spelling *spelling, const int32_t *output, size_t n,
                                size_t start) {
  sfit_item_range span = {start, start};
  const size_t type = spelling->label_types[output[start]];
  const bool in_span =
      type < spelling->span_types && sfit_tags_next_span(spelling->tags, output, n, &span);
  return (sfit_segment){start, in_span ? span.end - start : 1, type};
}

void sfit_spelling_write(const sfit_spelling *spelling, sfit_segment segment, int32_t *output) {
  const sfit_segment_type *type = &spelling->types[segment.type];
  for (size_t i = segment.start; i < segment.start + segment.length; i++) {
    const sfit_tag_role role = sfit_segment_role(segment, i);
    output[i] = type->touching[role] != SFIT_NO_TAG ? type->touching[role] : type->tags[role];
  }
}

void sfit_spelling_respell(const sfit_spelling *spelling, int32_t *output, size_t n) {
  for (size_t start = 0, end = 0; start < n; start = end) {
    const sfit_segment segment = sfit_spelling_read(spelling, output, n, start);
    const sfit_segment_type *type = &spelling->types[segment.type];
    end = start + segment.length;
    const size_t beside = spelling->marks_starts ? start - 1 : end; // past n at either edge
    const bool touching = beside < n && spelling->label_types[output[beside]] == segment.type;
    for (size_t i = start; i < end; i++) {
      const int32_t tag = (touching ? type->touching : type->tags)[sfit_segment_role(segment, i)];
      output[i] = tag != SFIT_NO_TAG ? tag : output[i];
    }
  }
}

void sfit_spelling_gold(const sfit_spelling *spelling, const sfit_example *example, int32_t *gold) {
  bool whole = true;
  for (size_t i = 0; i < example->items; i++) {
    gold[i] = example->gold[i];
    whole &= (size_t)gold[i] < spelling->label_count;
  }
  if (whole) {
    sfit_spelling_respell(spelling, gold, example->items);
  }
}

// Unknown tags between two that join are taken to be inside their segment, and one beside an open
// end to be its first or last item.
static size_t longest_in(const sfit_spelling *spelling, const int32_t *output, size_t n) {
  size_t longest = 1;
  size_t start = 0;
  sfit_tag before = {SFIT_TAG_OUTSIDE, ""};
  for (size_t i = 0; i < n; i++) {
    if (output[i] < 0 || (size_t)output[i] >= spelling->label_count) {
      continue;
    }
    const sfit_tag tag = spelling->tags[output[i]];
    if (!sfit_tags_join(before, tag)) {
      start = i - (sfit_tag_may_join(tag) && i > 0 && output[i - 1] == SFIT_UNKNOWN);
    }
    const bool open_end = sfit_tag_may_go_on(tag) && i + 1 < n && output[i + 1] == SFIT_UNKNOWN;
    longest = sfit_max(longest, i + 1 + open_end - start);
    before = tag;
  }
  return longest;
}

size_t sfit_spelling_longest(const sfit_spelling *spelling, const sfit_outputs *outputs) {
  size_t longest = 1;
  for (size_t e = 0; e < outputs->count; e++) {
    const size_t n = outputs->starts[e + 1] - outputs->starts[e];
    longest = sfit_max(longest, longest_in(spelling, outputs->values + outputs->starts[e], n));
  }
  return longest;
}
