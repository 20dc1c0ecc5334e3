// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/shares/utilities.h"

#include "core/base/json.h"
#include "core/base/memory.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

// The file as it is, or as a scenario has it.
typedef struct market {
  sfit_utilities utilities;
  double *probabilities; // [cells]
  double *demands;       // [alternatives]: the sums of weight times probability
  double weight;         // of all examples
} market;

static void free_market(market *self) {
  sfit_utilities_free(&self->utilities);
  free(self->probabilities);
  free(self->demands);
}

static size_t length_of(const char *const *list) {
  size_t length = 0;
  while (list != NULL && list[length] != NULL) {
    length++;
  }
  return length;
}

static bool has_scenario(const sfit_share_options *options) {
  return length_of(options->changes) + length_of(options->without) > 0;
}

static sfit_status find_demands(market *self, sfit_error *error) {
  const sfit_utilities *utilities = &self->utilities;
  SFIT_TRY(sfit_utilities_probabilities(utilities, &self->probabilities, error));
  self->demands = sfit_allocate(sfit_utilities_alternatives(utilities), sizeof *self->demands);
  if (self->demands == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t e = 0; e < utilities->data.count; e++) {
    const double weight = utilities->data.records[e].weight;
    self->weight += weight;
    for (size_t c = utilities->starts[e]; c < utilities->starts[e + 1]; c++) {
      self->demands[sfit_utilities_alternative(utilities, e, c)] += weight * self->probabilities[c];
    }
  }
  return self->weight > 0 ? SFIT_OK
                          : SFIT_REFUSE(error, ((sfit_place){.file = utilities->data.path}),
                                        "every example has the weight 0; check data.weight");
}

static json_t *predicted_json(const market *self) {
  return sfit_utilities_ratios(&self->utilities, self->demands, &self->weight, 0);
}

// Among the examples whose output is known; JSON's null if there is none.
static json_t *observed_json(const sfit_utilities *utilities) {
  const sfit_dataset *data = &utilities->data;
  double *sums = sfit_allocate(sfit_utilities_alternatives(utilities), sizeof *sums);
  double total = 0;
  if (sums == NULL) {
    return NULL;
  }
  for (size_t e = 0; e < data->count; e++) {
    const int32_t gold = *sfit_dataset_gold(data, e);
    if (gold != SFIT_UNKNOWN) {
      const size_t cell = utilities->starts[e] + (size_t)gold;
      sums[sfit_utilities_alternative(utilities, e, cell)] += data->records[e].weight;
      total += data->records[e].weight;
    }
  }
  json_t *shares = total > 0 ? sfit_utilities_ratios(utilities, sums, &total, 0) : json_null();
  free(sums);
  return shares;
}

static sfit_status withdraw(sfit_utilities *utilities, const char *name, sfit_error *error) {
  size_t withdrawn = 0;
  SFIT_TRY(sfit_alternative_find(utilities, name, &withdrawn, error));
  for (size_t e = 0; e < utilities->data.count; e++) {
    for (size_t c = utilities->starts[e]; c < utilities->starts[e + 1]; c++) {
      if (sfit_utilities_alternative(utilities, e, c) == withdrawn) {
        utilities->scores[c] = -INFINITY;
      }
    }
  }
  return SFIT_OK;
}

static sfit_status read_scenario(sfit_share_source *source, const market *base, market *scenario,
                                 sfit_error *error) {
  const sfit_share_options *options = source->options;
  sfit_value *changes = NULL;
  SFIT_TRY(sfit_changes_parse(options->changes, &base->utilities, &changes, error));
  const sfit_status status = sfit_utilities_read(source, changes, &scenario->utilities, error);
  sfit_value_free(changes);
  SFIT_TRY(status);
  for (size_t i = 0; i < length_of(options->without); i++) {
    SFIT_TRY(withdraw(&scenario->utilities, options->without[i], error));
  }
  return find_demands(scenario, error);
}

// Gives `to` a share of 0 for each alternative that only `from` has, as a candidate that the model
// lacks may be available in just one of the two. False if no memory is left.
static bool add_absent(json_t *from, json_t *to) {
  const char *name = NULL;
  json_t *share = NULL;
  json_object_foreach(from, name, share) {
    if (json_object_get(to, name) == NULL && json_object_set_new(to, name, json_real(0)) != 0) {
      return false;
    }
  }
  return true;
}

static sfit_status add_scenario(sfit_share_source *source, const market *base, json_t **result,
                                sfit_error *error) {
  market scenario = {0};
  const sfit_status status = read_scenario(source, base, &scenario, error);
  if (status == SFIT_OK) {
    sfit_json_put(result, "scenario", predicted_json(&scenario));
  }
  free_market(&scenario);
  SFIT_TRY(status);
  json_t *before = json_object_get(*result, "predicted");
  json_t *after = json_object_get(*result, "scenario");
  if (*result == NULL || !add_absent(before, after) || !add_absent(after, before)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (json_equal(before, after)) {
    sfit_warn(source->reading.warnings, (sfit_place){0},
              "the scenario changes no share; check that the model reads what it changes");
  }
  return SFIT_OK;
}

static sfit_status add_elasticities(sfit_share_source *source, const market *base, json_t **result,
                                    sfit_error *error) {
  json_t *table = json_object();
  sfit_status status = SFIT_OK;
  for (const char *const *column = source->options->elasticities;
       status == SFIT_OK && *column != NULL; column++) {
    status = sfit_elasticities_add(source, &base->utilities, base->probabilities, base->demands,
                                   *column, &table, error);
  }
  sfit_json_put(result, "elasticities", table);
  return status;
}

static bool is_weighted(const sfit_dataset *data) {
  for (size_t e = 0; e < data->count; e++) {
    if (data->records[e].weight != 1) {
      return true;
    }
  }
  return false;
}

static sfit_status fill_result(sfit_share_source *source, market *base, json_t **result,
                               sfit_error *error) {
  const sfit_share_options *options = source->options;
  const sfit_dataset *data = &base->utilities.data;
  SFIT_TRY(sfit_utilities_read(source, NULL, &base->utilities, error));
  SFIT_TRY(find_demands(base, error));
  *result =
      json_pack("{sI sb}", "examples", (json_int_t)data->count, "weighted", is_weighted(data));
  sfit_json_put(result, "weight", sfit_json_count(base->weight));
  sfit_json_put(result, "observed", observed_json(&base->utilities));
  sfit_json_put(result, "predicted", predicted_json(base));
  SFIT_TRY(has_scenario(options) ? add_scenario(source, base, result, error) : SFIT_OK);
  SFIT_TRY(length_of(options->elasticities) > 0 ? add_elasticities(source, base, result, error)
                                                : SFIT_OK);
  return *result != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static bool is_pipe(const sfit_reading *reading) {
  struct stat facts;
  return reading->memory.text == NULL &&
         (strcmp(reading->path, "-") == 0 ||
          (stat(reading->path, &facts) == 0 && S_ISFIFO(facts.st_mode)));
}

sfit_status sfit_shares_find(const sfit_model *model, const sfit_reading *reading,
                             const sfit_share_options *options, json_t **result,
                             sfit_error *error) {
  sfit_share_source source = {.model = model,
                              .reading = *reading,
                              .options = options,
                              .readings =
                                  (has_scenario(options) ? 2 : 1) +
                                  length_of(options->elasticities) * SFIT_ELASTICITY_READINGS};
  *result = NULL;
  if (source.readings > 1 && is_pipe(reading)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "a scenario or an elasticity reads the examples again, which a pipe does not "
                     "allow; save them in a file");
  }
  market base = {0};
  const sfit_status status = fill_result(&source, &base, result, error);
  free_market(&base);
  if (status != SFIT_OK) {
    json_decref(*result);
    *result = NULL;
  }
  return status;
}
