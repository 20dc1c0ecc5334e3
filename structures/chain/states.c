// SPDX-License-Identifier: GPL-3.0-or-later
// The states of a chain with a tag scheme, and the tag that each stands for.
//
// The learnt state is a byte for the data's scheme, and then the plain chain's.
#include "core/base/memory.h"
#include "structures/chain/recoded.h"

static const char user[] = "structure.scheme";

static bool is_used(const sfit_spelling *spelling, size_t type, sfit_tag_role role) {
  const size_t shortest[SFIT_TAG_ROLES] = {1, 2, 2, 3};
  return sfit_spelling_has(spelling, type, shortest[role]);
}

// The label with another letter, or null if no memory is left.
static const char *name_state(sfit_problem *problem, const char *label, sfit_tag_role letter) {
  const sfit_tag_role own = sfit_tag_parse(label).role;
  if (own == letter || own == SFIT_TAG_OUTSIDE) {
    return label;
  }
  const size_t bytes = strlen(label) + 1;
  char *name = problem->allocate(problem, bytes, 1);
  if (name != NULL) {
    memcpy(name, label, bytes);
    name[0] = "SBEI"[letter];
  }
  return name;
}

// A state for each role that the labels can spell, in the order of those labels. Roles with one
// letter in the scheme share theirs.
static sfit_status list_states(sfit_problem *problem, sfit_recoded *r, const char **names,
                               size_t *types) {
  const bool iobes = strcmp(problem->setting(problem, "scheme")->text, "iobes") == 0;
  const sfit_scheme scheme = iobes ? SFIT_SCHEME_IOBES : SFIT_SCHEME_IOB2;
  const sfit_spelling *spelling = &r->spelling;
  memset(r->state_of, 0xff, spelling->type_count * sizeof *r->state_of); // SFIT_UNKNOWN
  for (size_t label = 0; label < problem->label_count; label++) {
    const size_t type = spelling->label_types[label];
    for (sfit_tag_role role = 0; role < SFIT_TAG_ROLES; role++) {
      if (spelling->types[type].tags[role] != (int32_t)label || !is_used(spelling, type, role) ||
          r->state_of[type][role] != SFIT_UNKNOWN) {
        continue;
      }
      const sfit_tag_role letter = sfit_scheme_letter(scheme, role);
      for (sfit_tag_role other = 0; other < SFIT_TAG_ROLES; other++) {
        if (sfit_scheme_letter(scheme, other) == letter) {
          r->state_of[type][other] = (int32_t)r->states;
        }
      }
      types[r->states] = type;
      names[r->states] = name_state(problem, problem->labels[label], letter);
      SFIT_TRY(names[r->states++] != NULL ? SFIT_OK : SFIT_NO_MEMORY);
    }
  }
  return r->states > 0 ? SFIT_OK
                       : SFIT_FAIL(problem->error, SFIT_INVALID,
                                   "the labels spell no whole span; write all the data in one tag "
                                   "scheme, or remove structure.scheme");
}

// Makes the states the problem's labels. `types` gets the type of each.
static sfit_status find_states(sfit_problem *problem, sfit_scheme scheme, sfit_recoded *r,
                               size_t **types) {
  SFIT_TRY(sfit_spelling_create(problem, user, scheme, &r->spelling));
  const size_t type_count = r->spelling.type_count;
  const char **names = problem->allocate(problem, type_count, SFIT_TAG_ROLES * sizeof *names);
  *types = problem->allocate(problem, type_count, SFIT_TAG_ROLES * sizeof **types);
  r->state_of = problem->allocate(problem, type_count, sizeof *r->state_of);
  if (names == NULL || *types == NULL || r->state_of == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(list_states(problem, r, names, *types));
  bool same = r->states == problem->label_count;
  for (size_t state = 0; same && state < r->states; state++) {
    same = names[state] == problem->labels[state];
  }
  problem->labels = same ? problem->labels : names;
  problem->label_count = r->states;
  return SFIT_OK;
}

void sfit_recoded_states(const sfit_recoded *r, const int32_t *output, size_t n, int32_t *states) {
  const sfit_tag *tags = r->spelling.tags;
  for (size_t i = 0; i < n; i++) {
    const int32_t before = output[i > 0 ? i - 1 : i];
    const int32_t after = output[i + 1 < n ? i + 1 : i];
    if (before < 0 || output[i] < 0 || after < 0) {
      states[i] = SFIT_UNKNOWN;
      continue;
    }
    const bool first = i == 0 || !sfit_tags_join(tags[before], tags[output[i]]);
    const bool last = i + 1 == n || !sfit_tags_join(tags[output[i]], tags[after]);
    states[i] = r->state_of[r->spelling.label_types[output[i]]][sfit_role_at(first, last)];
  }
}

sfit_status sfit_recoded_learn(sfit_problem *problem, const sfit_outputs *outputs,
                               const void **learnt, size_t *learnt_bytes) {
  const sfit_scheme scheme = sfit_scheme_of(problem, outputs);
  sfit_recoded r = {0};
  size_t *types = NULL;
  SFIT_TRY(find_states(problem, scheme, &r, &types));
  int32_t *states = problem->allocate(problem, outputs->starts[outputs->count], sizeof *states);
  if (states == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t e = 0; e < outputs->count; e++) {
    const size_t start = outputs->starts[e];
    sfit_recoded_states(&r, outputs->values + start, outputs->starts[e + 1] - start,
                        states + start);
  }
  sfit_outputs recoded = *outputs;
  recoded.values = states;
  const void *plain = NULL;
  size_t plain_bytes = 0;
  SFIT_TRY(sfit_chain_sequence.learn(problem, &recoded, &plain, &plain_bytes));
  uint8_t *bytes = problem->allocate(problem, plain_bytes + 1, 1);
  if (bytes == NULL) {
    return SFIT_NO_MEMORY;
  }
  bytes[0] = (uint8_t)scheme;
  if (plain_bytes > 0) {
    memcpy(bytes + 1, plain, plain_bytes);
  }
  *learnt = bytes;
  *learnt_bytes = plain_bytes + 1;
  return SFIT_OK;
}

// SFIT_NO_TAG if the labels lack it. In IOB2 a state does not tell whether it ends its span, but a
// spelling that marks starts does not ask.
static int32_t tag_beside(const sfit_recoded *r, const size_t *types, size_t state,
                          size_t neighbour) {
  const sfit_tag own = sfit_tag_parse(r->chain->names[state]);
  const sfit_tag other = sfit_tag_parse(neighbour < r->states ? r->chain->names[neighbour] : "O");
  const bool before = r->spelling.marks_starts;
  const bool joined = before ? sfit_tags_join(other, own) : sfit_tags_join(own, other);
  const sfit_tag_role role = sfit_role_at(!sfit_tag_may_join(own), before || !joined);
  const sfit_segment_type *type = &r->spelling.types[types[state]];
  const bool touching = !joined && neighbour < r->states && types[neighbour] == types[state];
  return (touching ? type->touching : type->tags)[role];
}

// Also forbids each step whose tag the labels lack.
static void fill_tags(sfit_recoded *r, const size_t *types) {
  const size_t side = r->states + 1;
  for (size_t state = 0; state < r->states; state++) {
    int32_t *row = r->tags + state * side;
    int32_t found = SFIT_NO_TAG;
    for (size_t other = 0; other < side; other++) {
      bool *forbidden =
          &r->chain
               ->forbidden[r->spelling.marks_starts ? other * side + state : state * side + other];
      row[other] = r->verbatim ? (int32_t)state : tag_beside(r, types, state, other);
      *forbidden |= row[other] == SFIT_NO_TAG;
      if (!*forbidden) {
        r->reads_neighbour |= found != SFIT_NO_TAG && found != row[other];
        found = row[other];
      }
    }
    for (size_t other = 0; other < side; other++) {
      const size_t step = r->spelling.marks_starts ? other * side + state : state * side + other;
      row[other] = r->chain->forbidden[step] && !r->verbatim ? found : row[other];
    }
  }
}

static sfit_status ignore_table(sfit_problem *problem, const sfit_table *table) {
  (void)problem;
  (void)table;
  return SFIT_OK;
}

static sfit_status create_stepped(sfit_problem *problem, sfit_recoded *r) {
  const void *stepped = r->chain;
  if (!r->chain->steps) {
    problem->sources |= 1U << SFIT_SOURCE_STEP;
    problem->add_table = ignore_table;
    SFIT_TRY(sfit_chain_sequence.create(problem, &stepped));
  }
  r->stepped = stepped;
  memmove(r->stepped->forbidden, r->chain->forbidden,
          (r->states + 1) * (r->states + 1) * sizeof *r->chain->forbidden);
  problem->absent |= SFIT_OP_COVARIANCE;
  return SFIT_OK;
}

sfit_status sfit_recoded_create(sfit_problem *problem, const void **self) {
  sfit_recoded *r = problem->allocate(problem, 1, sizeof *r);
  if (r == NULL) {
    return SFIT_NO_MEMORY;
  }
  *self = r;
  size_t *types = NULL;
  r->verbatim = problem->learnt_bytes == 0;
  if (!r->verbatim) {
    const uint8_t *bytes = problem->learnt;
    if (bytes[0] >= SFIT_SCHEMES) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "the tag scheme that 'chain' learnt is damaged; fit the model again");
    }
    SFIT_TRY(find_states(problem, bytes[0], r, &types));
    problem->learnt = bytes + 1;
    problem->learnt_bytes--;
  }
  r->states = problem->label_count;
  const void *chain = NULL;
  SFIT_TRY(sfit_chain_sequence.create(problem, &chain));
  r->chain = chain;
  r->tags = problem->allocate(problem, r->states, (r->states + 1) * sizeof *r->tags);
  if (r->tags == NULL) {
    return SFIT_NO_MEMORY;
  }
  fill_tags(r, types);
  return r->reads_neighbour ? create_stepped(problem, r) : SFIT_OK;
}
