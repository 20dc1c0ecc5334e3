// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/frame.h"

#include "core/base/memory.h"

#include <string.h>

bool sfit_frame_create(sfit_search *search, sfit_frame *frame) {
  const size_t size = search->function->size;
  double *vectors = sfit_allocate_aligned(size, 5 * sizeof *vectors);
  if (vectors != NULL) {
    *frame = (sfit_frame){.search = search,
                          .anchor = vectors,
                          .z = vectors + size,
                          .x = vectors + 2 * size,
                          .gradient = vectors + 3 * size,
                          .reached = vectors + 4 * size};
  }
  return vectors != NULL;
}

void sfit_frame_free(sfit_frame *frame) {
  free(frame->anchor);
  *frame = (sfit_frame){0};
}

void sfit_frame_visit(sfit_frame *frame, const gsl_vector *z) {
  const size_t bytes = z->size * sizeof *z->data;
  if (frame->cached && memcmp(frame->z, z->data, bytes) == 0) {
    return;
  }
  memcpy(frame->z, z->data, bytes);
  memcpy(frame->x, z->data, bytes);
  sfit_search_shape(frame->search, frame->x, false);
  sfit_pieces_combine(&frame->search->pieces, frame->x, frame->anchor, 1, frame->x);
  frame->value = sfit_search_evaluate(frame->search, frame->x, frame->gradient);
  if (frame->value == INFINITY) { // GSL backs away from that, but would not notice a NaN
    memset(frame->gradient, 0, bytes);
  }
  frame->cached = true;
}

static double value_at(const gsl_vector *z, void *params) {
  sfit_frame *frame = params;
  sfit_frame_visit(frame, z);
  return frame->value;
}

static void gradient_at(const gsl_vector *z, void *params, gsl_vector *gradient) {
  sfit_frame *frame = params;
  sfit_frame_visit(frame, z);
  memcpy(gradient->data, frame->gradient, z->size * sizeof *z->data);
  sfit_search_shape(frame->search, gradient->data, true);
}

static void both_at(const gsl_vector *z, void *params, double *value, gsl_vector *gradient) {
  *value = value_at(z, params);
  gradient_at(z, params, gradient);
}

gsl_multimin_function_fdf sfit_frame_function(sfit_frame *frame) {
  return (gsl_multimin_function_fdf){.f = value_at,
                                     .df = gradient_at,
                                     .fdf = both_at,
                                     .n = frame->search->function->size,
                                     .params = frame};
}
