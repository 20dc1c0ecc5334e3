// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/objective.h"

#include "core/base/memory.h"
#include "core/base/pieces.h"
#include "core/objective/merge.h"
#include "core/objective/preconditioner.h"

#include <string.h>

struct sfit_objective {
  sfit_function function;
  const sfit_layout *layout; // of the weights
  sfit_merge merge;          // with null `copies` if nothing is merged
  sfit_loss *loss;
  bool *spared;
  bool *of_vectors;
  // All null unless the variables are differences from the weights `toward`.
  const double *toward;
  double *merged_toward; // [function.size]
  double *room;          // [layout->weight_count], for the weights that variables stand for
  sfit_preconditioner preconditioner;
  sfit_pieces pieces;
};

typedef struct ridge {
  const sfit_objective *objective;
  const double *x;
  double *gradient;
} ridge;

static void ridge_piece(void *context, size_t first, size_t count, double *sums) {
  const ridge r = *(const ridge *)context;
  const float *copies = r.objective->function.copies;
  const bool *spared = r.objective->spared;
  const double l2 = r.objective->function.l2;
  double slopes[SFIT_PIECE];
  for (size_t i = 0; i < count; i++) {
    slopes[i] = copies != NULL ? l2 * r.x[first + i] / copies[first + i] : l2 * r.x[first + i];
  }
  for (size_t i = 0; spared != NULL && i < count; i++) {
    slopes[i] = spared[first + i] ? 0 : slopes[i];
  }
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++) {
    sum += slopes[i] * r.x[first + i];
    r.gradient[first + i] += 2 * slopes[i];
  }
  sums[0] = sum;
}

static double add_ridge(const sfit_objective *objective, const double *x, double *gradient) {
  double value = 0;
  if (objective->function.l2 > 0) {
    sfit_pieces_run(&objective->pieces, ridge_piece, &(ridge){objective, x, gradient}, &value, 1);
  }
  return value;
}

// The weights that the loss sees, until the next call.
static const double *loss_weights(const sfit_objective *objective, const double *x) {
  if (objective->toward == NULL) {
    return x;
  }
  for (size_t i = 0; i < objective->function.size; i++) {
    objective->room[i] = objective->merged_toward[i] + x[i];
  }
  return objective->room;
}

static sfit_status evaluate(void *self, const double *x, double *value, double *gradient,
                            sfit_error *error) {
  sfit_objective *objective = self;
  SFIT_TRY(sfit_loss_evaluate(objective->loss, loss_weights(objective, x), value, gradient, error));
  *value += add_ridge(objective, x, gradient);
  return SFIT_OK;
}

static sfit_status hessian_product(void *self, const double *x, const double *direction,
                                   double *product, sfit_error *error) {
  sfit_objective *objective = self;
  return sfit_loss_hessian_product(objective->loss, loss_weights(objective, x), direction, product,
                                   error);
}

static sfit_status rescale(void *self, const double *x, double *diagonal, sfit_error *error) {
  sfit_objective *objective = self;
  return sfit_preconditioner_renew(&objective->preconditioner, objective->loss,
                                   loss_weights(objective, x), diagonal, error);
}

static void store(const void *self, sfit_buffer *bytes) {
  sfit_sampled_store(&((const sfit_objective *)self)->preconditioner.sampled, bytes);
}

static sfit_status restore(void *self, sfit_cursor *bytes, sfit_error *error) {
  return sfit_preconditioner_restore(&((sfit_objective *)self)->preconditioner, bytes, error);
}

static void mix(void *self, double *vector, bool transposed) {
  sfit_preconditioner_mix(&((sfit_objective *)self)->preconditioner, vector, transposed);
}

static sfit_status prepare_inverse(void *self, const double *diagonal, sfit_error *error) {
  sfit_objective *objective = self;
  objective->function.outlier_steepness =
      sfit_preconditioner_outlier_steepness(&objective->preconditioner, diagonal);
  return sfit_preconditioner_prepare_inverse(&objective->preconditioner, objective->loss, diagonal,
                                             error);
}

static void apply_inverse(void *self, const bool *held, double *vector) {
  sfit_preconditioner_apply_inverse(&((sfit_objective *)self)->preconditioner, held, vector);
}

static void centre(void *self, double *x) {
  sfit_preconditioner_centre(&((sfit_objective *)self)->preconditioner, x);
}

static void centre_by_curvature(void *self, double *vector, bool transposed) {
  sfit_preconditioner_centre_by_curvature(&((sfit_objective *)self)->preconditioner, vector,
                                          transposed);
}

static void proximal_step(void *self, const sfit_proximal *step, double *y) {
  sfit_preconditioner_proximal_step(&((sfit_objective *)self)->preconditioner, step, y);
}

static double fall_behind_outliers(void *self, const double *x, const double *slopes) {
  return sfit_preconditioner_fall_behind_outliers(&((sfit_objective *)self)->preconditioner,
                                                  loss_weights(self, x), slopes);
}

// Only partly known outputs make the loss other than convex.
static bool is_convex(const sfit_loss_setup *setup) {
  double unknowns = 0;
  for (size_t i = 0; i < setup->data->count; i++) {
    unknowns += setup->data->records[i].weight != 0 && sfit_dataset_unknowns(setup->data, i) > 0;
  }
  sfit_team_sum(setup->team, &unknowns, 1);
  return unknowns == 0 || (setup->settings.type != NULL && setup->settings.type->always_convex);
}

// Merging looks at sources with too many attributes to whiten.
static unsigned large_sources(const sfit_layout *layout) {
  unsigned sources = 0;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    sources |= block->attributes > SFIT_WHITENING_ATTRIBUTES ? 1U << block->source : 0;
  }
  return sources;
}

static void mark_attribute(const sfit_block *block, size_t a, bool *marks) {
  const size_t start = sfit_block_start(block, a);
  memset(marks + block->first + start, true, sfit_block_start(block, a + 1) - start);
}

static void mark_spared(const sfit_loss_setup *setup, sfit_penalty penalty, bool *spared) {
  const sfit_vocabulary *vocabulary = setup->data->vocabulary;
  for (size_t t = 0; t < setup->layout->block_count; t++) {
    const sfit_block *block = &setup->layout->blocks[t];
    for (size_t a = 0; a < vocabulary->attributes[block->source].names.count; a++) {
      if (sfit_penalty_spares(penalty, vocabulary, block->source, a)) {
        mark_attribute(block, sfit_layout_attribute(setup, block->source, (uint32_t)a), spared);
      }
    }
  }
}

// False if no memory is left.
static bool mark_vectors(const sfit_loss_setup *setup, bool **marks) {
  for (size_t t = 0; t < setup->layout->block_count; t++) {
    const sfit_block *block = &setup->layout->blocks[t];
    const sfit_rows *rows = &setup->data->rows[block->source];
    if (*marks == NULL && rows->use_count > 0) {
      *marks = sfit_allocate(setup->layout->weight_count, sizeof **marks);
      if (*marks == NULL) {
        return false;
      }
    }
    for (const sfit_vector_use *use = rows->uses; use != NULL && use < rows->uses + rows->use_count;
         use++) {
      for (size_t d = 0; d < use->vectors->dimensions; d++) {
        if (use->ids[d] != SFIT_NO_ID) {
          mark_attribute(block, sfit_layout_attribute(setup, block->source, use->ids[d]), *marks);
        }
      }
    }
  }
  return true;
}

static sfit_status set_up(sfit_objective *objective, sfit_loss_setup setup, sfit_penalty penalty,
                          unsigned merged_sources, sfit_error *error) {
  if (merged_sources != 0) {
    SFIT_TRY(sfit_merge_create(&setup, merged_sources, &objective->merge, error));
    setup.layout = &objective->merge.layout;
    setup.renaming = &objective->merge.renaming;
  }
  SFIT_TRY(sfit_loss_create(&setup, &objective->loss, error));
  const size_t size = setup.layout->weight_count;
  objective->spared = penalty.on_bias ? NULL : sfit_allocate(size, sizeof *objective->spared);
  objective->function = (sfit_function){.size = size,
                                        .self = objective,
                                        .threads = setup.threads > 1 ? setup.threads : 1,
                                        .l1 = penalty.l1,
                                        .l2 = penalty.l2,
                                        .spared = objective->spared,
                                        .copies = objective->merge.copies,
                                        .convex = is_convex(&setup),
                                        .evaluate = evaluate,
                                        .hessian_product = hessian_product,
                                        .fall_behind_outliers = fall_behind_outliers,
                                        .scales = sfit_allocate_aligned(size, sizeof(double)),
                                        .rescale = rescale,
                                        .store = store,
                                        .restore = restore,
                                        .prepare_inverse = prepare_inverse,
                                        .apply_inverse = apply_inverse,
                                        .centre = centre,
                                        .centre_by_curvature = centre_by_curvature,
                                        .proximal_step = proximal_step};
  const bool ready = (penalty.on_bias || objective->spared != NULL) &&
                     objective->function.scales != NULL &&
                     mark_vectors(&setup, &objective->of_vectors) &&
                     sfit_pieces_create(size, setup.threads, 1, &objective->pieces);
  SFIT_TRY(sfit_team_allocated(setup.team, ready, error));
  objective->function.of_vectors = objective->of_vectors;
  if (objective->spared != NULL) {
    mark_spared(&setup, penalty, objective->spared);
  }
  sfit_preconditioner *preconditioner = &objective->preconditioner;
  SFIT_TRY(sfit_preconditioner_create(&setup, &objective->function, preconditioner, error));
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    // With l2, word vectors are fitted as text is: an early turn to Newton's method costs more.
    const bool text = setup.data->rows[s].use_count > 0 && penalty.l2 > 0;
    objective->function.numeric |= preconditioner->magnitudes[s].attributes != NULL && !text;
    objective->function.row_square += preconditioner->magnitudes[s].row_square;
  }
  // Numbers can have outliers, which a sample misses.
  objective->function.sampled = penalty.l1 == 0 && penalty.l2 > 0 && !objective->function.numeric &&
                                !preconditioner->all_whitened &&
                                sfit_loss_can_sample(objective->loss);
  objective->function.mix = preconditioner->mixes || objective->function.sampled ? mix : NULL;
  return SFIT_OK;
}

static void merge_weights(const sfit_objective *objective, const double *weights, double *merged) {
  if (objective->merge.copies != NULL) {
    sfit_merge_weights(&objective->merge, objective->layout, weights, merged);
  } else {
    memcpy(merged, weights, objective->function.size * sizeof *merged);
  }
}

static bool set_toward(sfit_objective *objective, const double *toward) {
  objective->toward = toward;
  objective->merged_toward = sfit_allocate(objective->function.size, sizeof(double));
  objective->room = sfit_allocate_aligned(objective->layout->weight_count, sizeof(double));
  if (objective->merged_toward == NULL || objective->room == NULL) {
    return false;
  }
  merge_weights(objective, toward, objective->merged_toward);
  return true;
}

static sfit_status make_objective(const sfit_loss_setup *setup, sfit_penalty penalty,
                                  const double *toward, bool may_merge, sfit_objective **objective,
                                  sfit_error *error) {
  *objective = sfit_allocate(1, sizeof **objective);
  SFIT_TRY(sfit_team_allocated(setup->team, *objective != NULL, error));
  (*objective)->layout = setup->layout;
  SFIT_TRY(
      set_up(*objective, *setup, penalty, may_merge ? large_sources(setup->layout) : 0, error));
  return toward != NULL ? sfit_team_allocated(setup->team, set_toward(*objective, toward), error)
                        : SFIT_OK;
}

sfit_status sfit_objective_create(const sfit_loss_setup *setup, sfit_penalty penalty,
                                  const double *toward, bool may_merge, sfit_objective **objective,
                                  sfit_error *error) {
  const sfit_status status = make_objective(setup, penalty, toward, may_merge, objective, error);
  if (status != SFIT_OK) {
    sfit_objective_free(*objective);
    *objective = NULL;
  }
  return status;
}

void sfit_objective_free(sfit_objective *objective) {
  if (objective == NULL) {
    return;
  }
  sfit_pieces_free(&objective->pieces);
  sfit_preconditioner_free(&objective->preconditioner);
  sfit_loss_free(objective->loss);
  sfit_merge_free(&objective->merge);
  free(objective->function.scales);
  free(objective->spared);
  free(objective->of_vectors);
  free(objective->merged_toward);
  free(objective->room);
  free(objective);
}

const sfit_function *sfit_objective_function(const sfit_objective *objective) {
  return &objective->function;
}

void sfit_objective_variables(const sfit_objective *objective, const double *weights, double *x) {
  for (size_t w = 0; objective->toward != NULL && w < objective->layout->weight_count; w++) {
    objective->room[w] = weights[w] - objective->toward[w];
  }
  merge_weights(objective, objective->toward != NULL ? objective->room : weights, x);
}

void sfit_objective_weights(const sfit_objective *objective, const double *x, double *weights) {
  if (objective->merge.copies != NULL) {
    sfit_merge_expand(&objective->merge, objective->layout, x, weights);
  } else {
    memcpy(weights, x, objective->function.size * sizeof *x);
  }
  for (size_t w = 0; objective->toward != NULL && w < objective->layout->weight_count; w++) {
    weights[w] += objective->toward[w];
  }
}
