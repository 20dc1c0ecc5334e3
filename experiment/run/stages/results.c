// SPDX-License-Identifier: GPL-3.0-or-later
// results.json, from what the stages have found.
#include "experiment/run/stages/stages.h"

#include "analysis/tables.h"
#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/kernels/kernels.h"

#include <inttypes.h>

static void put_counts(json_t **entry, const sfit_counts *counts) {
  for (size_t k = 0; k < SFIT_COUNT_KINDS; k++) {
    const sfit_count_info *info = &sfit_count_infos[k];
    if (counts->of[k] > 0) {
      json_t *section = json_incref(json_object_get(*entry, info->section));
      section = section != NULL ? section : json_object();
      sfit_json_put(&section, info->key, json_integer((json_int_t)counts->of[k]));
      sfit_json_put(entry, info->section, section);
    }
  }
}

static json_t *data_json(const sfit_team *team, const sfit_dataset *data, const sfit_value *files,
                         uint64_t hash, const sfit_counts *counts) {
  double sizes[] = {(double)data->count, (double)data->item_count, 0};
  for (size_t e = 0; e < data->count; e++) {
    sizes[2] += sfit_record_is_trivial(data->vocabulary->task, &data->records[e]);
  }
  sfit_team_sum(team, sizes, SFIT_COUNT_OF(sizes));
  char digits[17];
  sfit_format(digits, sizeof digits, "%016" PRIx64, hash);
  json_t *file =
      json_pack("{s:o, s:s, s:I, s:I}", "path", sfit_json_text(sfit_first_file(files)), "hash",
                digits, "examples", (json_int_t)sizes[0], "items", (json_int_t)sizes[1]);
  if (data->vocabulary->task->is_trivial != NULL) {
    sfit_json_put(&file, "trivial", sfit_json_count(sizes[2]));
  }
  if (files->count > 0) {
    json_t *paths = json_array();
    for (size_t i = 0; i < files->count; i++) {
      sfit_json_append(&paths, sfit_json_text(files->items[i]->text));
    }
    sfit_json_put(&file, "paths", paths);
  }
  put_counts(&file, counts);
  return file;
}

static json_t *data_sets_json(const sfit_run_state *run, const sfit_final *final) {
  const sfit_value *paths = sfit_value_get(final->standing->trial->config, "data");
  const sfit_value *train = sfit_value_get(paths, "train");
  const sfit_value *test = sfit_value_get(paths, "test");
  const sfit_data_file *dev = &run->corpus.dev;
  json_t *sets = json_object();
  json_t *trained =
      data_json(run->team, &final->training.data, train, final->train_hash, &final->train_counts);
  if (final->training.model->oracle->structure.adjust != NULL) {
    sfit_json_put(&trained, "adjusted", sfit_json_count(final->training.model->adjusted));
  }
  sfit_json_put(&sets, "train", trained);
  if (dev->data.total > 0) {
    sfit_json_put(
        &sets, "dev",
        data_json(run->team, &dev->data, sfit_value_get(paths, "dev"), dev->hash, &dev->counts));
  }
  if (final->tested) {
    sfit_json_put(&sets, "test",
                  data_json(run->team, &final->test.data, test != NULL ? test : train,
                            final->test.hash, &final->test.counts));
  }
  return sets;
}

static json_t *metrics_json(const sfit_run_state *run, const sfit_final *final) {
  json_t *metrics = json_pack("{s:O, s:O*}", "train", final->on_train.metrics,
                              run->validates ? "dev" : "validation", final->on_dev.metrics);
  if (run->validates) {
    sfit_json_put(&metrics, "validation", sfit_standing_metrics(final->standing));
  }
  if (final->tested) {
    sfit_json_put(&metrics, "test", json_incref(final->on_test.metrics));
  }
  return metrics;
}

static void add_sweep(const sfit_run_state *run, json_t **results) {
  json_t *entries = json_array();
  for (size_t rank = 0; rank < run->sweep.count; rank++) {
    sfit_json_append(&entries, sfit_standing_json(&run->standings[rank], rank + 1));
  }
  json_t *folds = run->folds > 0 ? sfit_json_count((double)run->folds) : json_null();
  sfit_json_put(results, "validation",
                json_pack("{s:o, s:s}", "folds", folds, "metric", run->metric));
  sfit_json_put(results, "sweep", entries);
}

json_t *sfit_results_json(const sfit_run_state *run, const sfit_final *final, bool top) {
  const sfit_value *config = final->standing->trial->config;
  const bool whole = !final->interrupted;
  json_t *results = json_object();
  sfit_json_put(&results, "name", sfit_json_text(sfit_value_text(config, "name", "")));
  sfit_json_put(&results, "version", json_string(SFIT_VERSION));
  sfit_json_put(&results, "kernel", json_string(sfit_kernels_active()->name));
  sfit_json_put(&results, "threads", json_integer(final->training.fitting.threads));
  sfit_json_put(&results, "ranks", sfit_json_count((double)sfit_team_size(run->team)));
  sfit_json_put(&results, "seed", sfit_json_count(sfit_value_number(config, "seed", 0)));
  sfit_json_put(&results, "data", whole ? data_sets_json(run, final) : json_object());
  sfit_json_put(&results, "model", sfit_model_json(final->training.model));
  sfit_json_put(&results, "objective", sfit_settings_json(sfit_value_get(config, "objective")));
  sfit_json_put(&results, "fit", sfit_fit_json(&final->training.fit));
  sfit_json_put(&results, "metrics", whole ? metrics_json(run, final) : json_object());
  if (whole) {
    sfit_estimates_add_results(&final->estimates, &results);
  }
  if (whole && top && run->validates) {
    add_sweep(run, &results);
  }
  return results;
}
