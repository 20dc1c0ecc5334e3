// SPDX-License-Identifier: GPL-3.0-or-later
// Words are numbered here as heads are: from 1, with 0 for the root.
#include "structures/trees/heads.h"

#include "core/base/memory.h"

#include <string.h>

#define UNKNOWN SIZE_MAX

static size_t head_of(const sfit_trees *trees, const int32_t *output, size_t word) {
  const int32_t head = output[(word - 1) * trees->per_word];
  return head == SFIT_UNKNOWN ? UNKNOWN : (size_t)head;
}

static bool lies_between(size_t position, size_t a, size_t b) {
  return sfit_min(a, b) < position && position < sfit_max(a, b);
}

// The first word before this one whose arc crosses its arc, or 0.
static size_t crossing(const sfit_trees *trees, const int32_t *output, size_t word) {
  const size_t head = head_of(trees, output, word);
  for (size_t other = 1; head != UNKNOWN && other < word; other++) {
    const size_t its_head = head_of(trees, output, other);
    if (its_head != UNKNOWN && its_head != head && its_head != word && other != head &&
        lies_between(other, word, head) != lies_between(its_head, word, head)) {
      return other;
    }
  }
  return 0;
}

static sfit_status check_words(const sfit_trees *trees, size_t n, const int32_t *output,
                               sfit_error *error) {
  size_t root = 0;
  for (size_t word = 1; word <= n; word++) {
    const size_t head = head_of(trees, output, word);
    if (head > n && head != UNKNOWN) {
      return SFIT_FAIL(error, SFIT_IMPOSSIBLE,
                       "word %zu has head %zu, which is outside its sentence; correct the head",
                       word, head);
    }
    if (head == word && !trees->acyclic) {
      return SFIT_FAIL(error, SFIT_IMPOSSIBLE, "word %zu is its own head", word);
    }
    if (head == 0 && root != 0 && trees->single_root) {
      return SFIT_FAIL(error, SFIT_IMPOSSIBLE,
                       "words %zu and %zu are both roots; correct one, or set "
                       "structure.single_root to false",
                       root, word);
    }
    root = head == 0 ? word : root;
  }
  return SFIT_OK;
}

// Climbs from each word until it meets the root, an unknown head or an earlier climb.
static sfit_status check_no_cycle(const sfit_trees *trees, sfit_context *context, size_t n,
                                  const int32_t *output) {
  size_t *reached_from = context->take(context, n + 1, sizeof *reached_from);
  if (reached_from == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(reached_from, 0, (n + 1) * sizeof *reached_from);
  for (size_t start = 1; start <= n; start++) {
    size_t word = start;
    for (; word != 0 && word <= n && reached_from[word] == 0; word = head_of(trees, output, word)) {
      reached_from[word] = start;
    }
    if (word <= n && reached_from[word] == start) {
      return SFIT_FAIL(
          context->error, SFIT_IMPOSSIBLE,
          "the heads form a cycle through word %zu, so they are not a tree; correct them", word);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_trees_check(const sfit_trees *trees, sfit_context *context, size_t words,
                             const int32_t *output) {
  SFIT_TRY(check_words(trees, words, output, context->error));
  SFIT_TRY(trees->acyclic ? check_no_cycle(trees, context, words, output) : SFIT_OK);
  for (size_t word = 1; word <= words; word++) {
    const size_t other = trees->projective ? crossing(trees, output, word) : 0;
    if (other != 0) {
      return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE,
                       "the arcs of words %zu and %zu cross; use structure: spanning_tree", other,
                       word);
    }
    if (trees->relations > 0 && (size_t)output[2 * word - 1] >= trees->relations) {
      return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE, "word %zu has an unknown relation", word);
    }
  }
  return SFIT_OK;
}

// ---- Lifting ----

// The last known ancestor of a word, but no further than `stop`. That is 0 if it reaches the root.
static size_t climb(const sfit_trees *trees, const int32_t *output, size_t word, size_t stop) {
  while (word != stop && word != 0 && head_of(trees, output, word) != UNKNOWN) {
    word = head_of(trees, output, word);
  }
  return word;
}

// Whether some word between this one and its head cannot be a descendant of that head.
static bool spans_a_stranger(const sfit_trees *trees, const int32_t *output, size_t word) {
  const size_t head = head_of(trees, output, word);
  if (head == UNKNOWN) {
    return false;
  }
  const size_t top = climb(trees, output, head, 0);
  for (size_t between = sfit_min(word, head) + 1; between < sfit_max(word, head); between++) {
    const size_t reached = climb(trees, output, between, head);
    if (reached != head && (reached == 0 || reached == top)) {
      return true;
    }
  }
  return false;
}

// Each word whose arc spans a stranger moves up to its head's head (Nivre and Nilsson 2005). That
// can make its sisters' arcs span it, so it is repeated. Where heads are unknown two arcs can still
// cross, and the later word's head then becomes unknown too.
sfit_status sfit_trees_lift(const void *self, sfit_context *context, const sfit_example *example,
                            int32_t *output) {
  const sfit_trees *trees = self;
  const size_t n = example->items;
  SFIT_TRY(check_words(trees, n, output, context->error));
  SFIT_TRY(check_no_cycle(trees, context, n, output));
  for (bool lifted = true; lifted;) {
    lifted = false;
    for (size_t word = 1; word <= n; word++) {
      while (spans_a_stranger(trees, output, word)) {
        const size_t head = head_of(trees, output, word);
        const int32_t above = output[(head - 1) * trees->per_word];
        output[(word - 1) * trees->per_word] =
            above == 0 && trees->single_root ? SFIT_UNKNOWN : above;
        lifted = true;
      }
    }
  }
  for (size_t word = 1; word <= n; word++) {
    if (crossing(trees, output, word) != 0) {
      output[(word - 1) * trees->per_word] = SFIT_UNKNOWN;
    }
  }
  return SFIT_OK;
}

// ---- Listing ----

static double log_choose(double n, double k) {
  double sum = 0;
  for (size_t i = 0; (double)i < k; i++) {
    sum += log((n - (double)i) / (k - (double)i));
  }
  return sum;
}

//                  a single root          any number
//   any tree       n^(n - 1)              (n + 1)^(n - 1)
//   projective     C(3n - 2, n - 1) / n   C(3n, n) / (2n + 1)
double sfit_trees_log_count(const void *self, const sfit_example *example) {
  const sfit_trees *trees = self;
  const double n = (double)example->items;
  const double labellings = trees->relations > 0 ? n * log((double)trees->relations) : 0;
  if (trees->projective) {
    return labellings + (trees->single_root ? log_choose(3 * n - 2, n - 1) - log(n)
                                            : log_choose(3 * n, n) - log(2 * n + 1));
  }
  return labellings + (trees->acyclic ? (n - 1) * log(trees->single_root ? n : n + 1) : n * log(n));
}

// Whether the words up to this one break no rule, given that those before it break none.
static bool may_extend(const sfit_trees *trees, const int32_t *output, size_t word) {
  size_t head = head_of(trees, output, word);
  for (size_t other = 1; trees->single_root && head == 0 && other < word; other++) {
    if (head_of(trees, output, other) == 0) {
      return false;
    }
  }
  while (trees->acyclic && head != 0 && head < word) {
    head = head_of(trees, output, head);
  }
  return head != word && !(trees->projective && crossing(trees, output, word) != 0);
}

sfit_status sfit_trees_walk(const void *self, sfit_context *context, const sfit_example *example,
                            sfit_visitor *visitor) {
  const sfit_trees *trees = self;
  int32_t *output = context->take(context, example->variables, sizeof *output);
  if (output == NULL) {
    return SFIT_NO_MEMORY;
  }
  output[0] = -1;
  for (size_t placed = 1; placed > 0;) {
    const size_t v = placed - 1;
    const bool is_head = v % trees->per_word == 0;
    if ((size_t)++output[v] == (is_head ? example->items + 1 : trees->relations)) {
      placed--;
    } else if (is_head && !may_extend(trees, output, v / trees->per_word + 1)) {
      continue;
    } else if (placed < example->variables) {
      output[placed++] = -1;
    } else {
      SFIT_TRY(visitor->visit(visitor, output));
    }
  }
  return SFIT_OK;
}
