// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/span_walk.h"

#include "core/data/tags.h"

// Both are [states], at one item.
typedef struct masses {
  double *all;
  double *in_span;
} masses;

typedef struct walker {
  sfit_span_walk *walk;
  size_t states;
  sfit_tag *tags; // [labels]
  masses now;
  masses before;
} walker;

static size_t label_of(const walker *w, size_t state) {
  return w->walk->order == 2 ? state / w->walk->labels : state;
}

static bool has_type(sfit_tag tag, const sfit_tagged_span *span) {
  return sfit_tag_is_in_span(tag) && strcmp(tag.type, span->type) == 0;
}

// From one state of item t. `within` is the span that holds item t, and `ending` one whose last
// item is t - 1; either may be null.
static void step_from(const walker *w, size_t t, size_t state, sfit_tagged_span *within,
                      const sfit_tagged_span *ending) {
  const size_t labels = w->walk->labels;
  const double *given = w->walk->before(w->walk, t, state);
  const size_t first = w->walk->order == 2 ? state % labels * labels : 0;
  const double all = w->now.all[state];
  const double in_span = w->now.in_span[state];
  const sfit_tag tag = w->tags[label_of(w, state)];
  for (size_t i = 0; i < labels; i++) {
    w->before.all[first + i] += all * given[i];
  }
  for (size_t i = 0; (in_span > 0 || ending != NULL) && i < labels; i++) {
    const sfit_tag previous = w->tags[label_of(w, first + i)];
    const bool joined = sfit_tags_join(previous, tag);
    if (within != NULL && within->start < t) {
      w->before.in_span[first + i] += joined ? in_span * given[i] : 0;
    } else if (within != NULL && !joined) {
      within->probability += in_span * given[i];
    }
    if (ending != NULL && !joined && has_type(previous, ending)) {
      w->before.in_span[first + i] += all * given[i];
    }
  }
}

static void step_back(walker *w, size_t t, sfit_tagged_span *within,
                      const sfit_tagged_span *ending) {
  memset(w->before.all, 0, 2 * w->states * sizeof(double));
  for (size_t state = 0; state < w->states; state++) {
    if (w->now.all[state] > 0) {
      step_from(w, t, state, within, ending);
    }
  }
  const masses done = w->now;
  w->now = w->before;
  w->before = done;
}

sfit_status sfit_span_walk_run(sfit_span_walk *walk, sfit_context *context, sfit_tagged_span *spans,
                               size_t count) {
  const size_t states = walk->order == 2 ? walk->labels * walk->labels : walk->labels;
  sfit_tag *tags = context->take(context, walk->labels, sizeof *tags);
  double *room = context->take(context, states, 4 * sizeof *room);
  if (tags == NULL || room == NULL) {
    return SFIT_NO_MEMORY;
  }
  walker w = {walk, states, tags, {room, room + states}, {room + 2 * states, room + 3 * states}};
  for (size_t label = 0; label < walk->labels; label++) {
    tags[label] = sfit_tag_parse(walk->names[label]);
  }
  for (size_t s = 0; s < count; s++) {
    spans[s].probability = 0;
  }
  for (size_t state = 0; state < states; state++) {
    const bool ends = count > 0 && spans[count - 1].end == walk->items &&
                      has_type(tags[label_of(&w, state)], &spans[count - 1]);
    w.now.all[state] = walk->last[state];
    w.now.in_span[state] = ends ? walk->last[state] : 0;
  }
  size_t left = count; // spans that start at item t or before
  for (size_t t = walk->items - 1; t > 0 && left > 0; t--) {
    sfit_tagged_span *within = spans[left - 1].end > t ? &spans[left - 1] : NULL;
    left -= within != NULL && within->start == t;
    step_back(&w, t, within, left > 0 && spans[left - 1].end == t ? &spans[left - 1] : NULL);
  }
  for (size_t state = 0; left > 0 && state < states; state++) {
    spans[0].probability += w.now.in_span[state];
  }
  return SFIT_OK;
}
