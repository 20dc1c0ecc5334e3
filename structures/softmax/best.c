// SPDX-License-Identifier: GPL-3.0-or-later
// The best output and the k best, without a search per row.
#include "structures/softmax/softmax.h"

#include "core/base/memory.h"
#include "core/oracle/heap.h"

#include <math.h>
#include <string.h>

sfit_status sfit_softmax_argmax(const void *self, sfit_context *context,
                                const sfit_example *example, int32_t *output) {
  sfit_softmax_shape shape;
  SFIT_TRY(sfit_softmax_shape_of(self, context, example, &shape));
  for (size_t r = 0; r < shape.rows; r++) {
    double best = -INFINITY;
    for (size_t o = 0; o < shape.options; o++) {
      const double score = sfit_softmax_score(&shape, example, r, o);
      if (score > best) {
        best = score;
        output[r] = (int32_t)o;
      }
    }
    if (best == -INFINITY) {
      return SFIT_IMPOSSIBLE;
    }
  }
  return SFIT_OK;
}

// A change gives one row another option than its best. In its entry the priority is what that adds
// to the score, `major` is the row and `minor` the option.
typedef struct changes {
  sfit_heap_entry *list; // [rows][each]: a row's changes, best first; rows by their best change
  size_t rows;
  size_t each;
} changes;

static sfit_status list_changes(const sfit_softmax_shape *shape, sfit_context *context,
                                const sfit_example *example, const int32_t *best, size_t k,
                                changes *found) {
  *found = (changes){.rows = shape->rows, .each = sfit_min(k, shape->options) - 1};
  found->list = context->take(context, found->rows * found->each, sizeof(sfit_heap_entry));
  sfit_heap row = {context->take(context, shape->options, sizeof(sfit_heap_entry)), 0};
  if (found->list == NULL || row.entries == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t r = 0; r < shape->rows; r++) {
    const double top = sfit_softmax_score(shape, example, r, (size_t)best[r]);
    row.count = 0;
    for (size_t o = 0; o < shape->options; o++) {
      if (o != (size_t)best[r]) {
        const double gain = sfit_softmax_score(shape, example, r, o) - top;
        sfit_heap_push(&row, (sfit_heap_entry){gain, r, o});
      }
    }
    for (size_t i = 0; i < found->each; i++) {
      found->list[r * found->each + i] = sfit_heap_pop(&row);
    }
  }
  if (found->each > 0) {
    qsort(found->list, found->rows, found->each * sizeof(sfit_heap_entry), sfit_heap_compare);
  }
  return SFIT_OK;
}

// Queues output `base` with change c, if there is such a change.
static void offer(sfit_heap *queue, const changes *all, const double *gains, size_t base,
                  size_t c) {
  if (c < all->rows * all->each && all->list[c].priority > -INFINITY) {
    sfit_heap_push(queue, (sfit_heap_entry){gains[base] + all->list[c].priority, base, c});
  }
}

// Every output but the best is an earlier one with one more change, in a later row. It has up to
// three successors, none better: that change replaced by the row's next; the next row's best change
// added; and, if it is its row's best, that change replaced by the next row's best.
sfit_status sfit_softmax_top_k(const void *self, sfit_context *context, const sfit_example *example,
                               size_t k, int32_t *outputs, size_t *found) {
  sfit_softmax_shape shape;
  changes all;
  SFIT_TRY(sfit_softmax_shape_of(self, context, example, &shape));
  SFIT_TRY(sfit_softmax_argmax(self, context, example, outputs));
  SFIT_TRY(list_changes(&shape, context, example, outputs, k, &all));
  double *gains = context->take(context, k, sizeof(double));
  sfit_heap queue = {context->take(context, k, 3 * sizeof(sfit_heap_entry)), 0};
  if (gains == NULL || queue.entries == NULL) {
    return SFIT_NO_MEMORY;
  }
  gains[0] = 0;
  offer(&queue, &all, gains, 0, 0);
  size_t i = 1;
  for (; i < k && queue.count > 0; i++) {
    const sfit_heap_entry next = sfit_heap_pop(&queue);
    const size_t base = next.major;
    const size_t c = next.minor;
    memcpy(outputs + i * shape.rows, outputs + base * shape.rows, shape.rows * sizeof(int32_t));
    outputs[i * shape.rows + all.list[c].major] = (int32_t)all.list[c].minor;
    gains[i] = next.priority;

    const size_t next_row = (c / all.each + 1) * all.each;
    if (c + 1 < next_row) {
      offer(&queue, &all, gains, base, c + 1);
    }
    offer(&queue, &all, gains, i, next_row);
    if (c % all.each == 0) {
      offer(&queue, &all, gains, base, next_row);
    }
  }
  *found = i;
  return SFIT_OK;
}
