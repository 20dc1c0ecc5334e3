// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fit/outliers.h"

#include "core/objective/magnitudes.h"

#include <stdlib.h>

// A mean square up to so many times the typical one does not trouble a double.
static const double HARMLESS_RATIO = 1e8;

// The attribute whose mean square is the most times its typical one.
typedef struct worst {
  sfit_source source;
  uint32_t attribute;
  double ratio;
  double mean_square;
} worst;

static void find_worst(const sfit_block *block, const sfit_magnitude *magnitudes, const bool *among,
                       worst *found) {
  for (size_t a = 0; magnitudes != NULL && a < block->attributes; a++) {
    const double ratio = magnitudes[a].mean_square / magnitudes[a].typical_square;
    const size_t end = block->first + sfit_block_start(block, a + 1);
    for (size_t w = block->first + sfit_block_start(block, a); w < end; w++) {
      if (ratio > found->ratio && (among == NULL || among[w])) {
        *found = (worst){block->source, (uint32_t)a, ratio, magnitudes[a].mean_square};
      }
    }
  }
}

// Some member of the team has a value that is at least the root mean square.
static sfit_status refuse_value(const sfit_dataset *data, worst found, const char *effect,
                                sfit_error *error) {
  const sfit_attributes *attributes = &data->vocabulary->attributes[found.source];
  const uint32_t a = found.attribute;
  for (size_t e = 0; e < data->count; e++) {
    const sfit_rows rows = sfit_dataset_rows(data, e, found.source);
    const size_t count = data->records[e].weight > 0 ? rows.count : 0;
    for (sfit_row_entry i = sfit_row_entries(&rows, 0, count); sfit_row_entry_next(&i);) {
      const double value = i.value;
      if (i.id == a && value * value >= found.mean_square) {
        sfit_error_write(error, (sfit_place){data->path, data->records[e].line, 0},
                         "'%.80s' is %.15g in this example, far beyond its other values, and "
                         "beside such numbers rounding %s; if it is a code for a missing value, "
                         "list it in data.missing and set features.missing, or else leave out the "
                         "column or those examples",
                         sfit_names_text(&attributes->names, a),
                         value * (attributes->scales != NULL ? attributes->scales[a] : 1) +
                             (attributes->means != NULL ? attributes->means[a] : 0),
                         effect);
        return SFIT_FAILED;
      }
    }
  }
  return SFIT_OK;
}

sfit_status sfit_outliers_refuse(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, const bool *among,
                                 const char *effect, sfit_error *error) {
  const sfit_loss_setup setup = sfit_fitting_loss(fitting, model, data);
  worst found = {.attribute = SFIT_NO_ID, .ratio = HARMLESS_RATIO};
  for (size_t t = 0; t < model->layout.block_count; t++) {
    const sfit_block *block = &model->layout.blocks[t];
    sfit_magnitudes magnitudes;
    SFIT_TRY(sfit_magnitudes_measure(&setup, block->source, &magnitudes, error));
    find_worst(block, magnitudes.attributes, among, &found);
    free(magnitudes.attributes);
  }
  return found.attribute != SFIT_NO_ID
             ? sfit_team_agree(fitting->team, refuse_value(data, found, effect, error), error)
             : SFIT_OK;
}

sfit_status sfit_outliers_exist(const sfit_dataset *data, const sfit_team *team, bool *exist,
                                sfit_error *error) {
  *exist = false;
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    sfit_magnitudes magnitudes;
    SFIT_TRY(sfit_magnitudes_measure(&(sfit_loss_setup){.data = data, .team = team}, s, &magnitudes,
                                     error));
    const sfit_magnitude *all = magnitudes.attributes;
    for (size_t a = 0; all != NULL && a < data->vocabulary->attributes[s].names.count; a++) {
      *exist |= all[a].mean_square > HARMLESS_RATIO * all[a].typical_square;
    }
    free(magnitudes.attributes);
  }
  return SFIT_OK;
}
