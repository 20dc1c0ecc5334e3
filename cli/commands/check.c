// SPDX-License-Identifier: GPL-3.0-or-later
// sfit check: all that can be known of an experiment without fitting it.
#include "analysis/data_warnings.h"
#include "cli/command.h"
#include "cli/run/summary.h"
#include "core/base/memory.h"
#include "core/oracle/conformance.h"
#include "experiment/report/report.h"
#include "experiment/run/corpus.h"
#include "experiment/run/run.h"

#include <math.h>

enum { DIRECTIONS = 3, CONFORMANCE_ITEMS = 4 };

typedef struct checker {
  const sfit_call *call;
  sfit_value *config;
  sfit_start start;
  sfit_data_file test;
  sfit_loss *loss;
  double *vectors;
  sfit_buffer text;
} checker;

// Lines come as they are known, since the next check may take long or fail.
static sfit_status show(checker *self, sfit_error *error) {
  if (sfit_team_rank(self->call->team) != 0) {
    sfit_buffer_clear(&self->text);
  }
  return sfit_team_agree(self->call->team, sfit_output_flush(&self->text, error), error);
}

static void add_size(checker *self, const char *label, const sfit_dataset *data) {
  double sizes[] = {(double)data->count, (double)data->item_count};
  sfit_team_sum(self->call->team, sizes, SFIT_COUNT_OF(sizes));
  sfit_summary_label(label, &self->text);
  sfit_summary_examples(data->vocabulary->task, sizes[0], sizes[1], &self->text);
  sfit_buffer_add_text(&self->text, "\n");
}

static sfit_status check_sizes(checker *self, sfit_error *error) {
  const sfit_call *call = self->call;
  const sfit_start *start = &self->start;
  const sfit_reading reading = {.schema = start->model->schema,
                                .files =
                                    sfit_value_get(sfit_value_get(start->config, "data"), "test"),
                                .team = call->team,
                                .warnings = call->warnings};
  if (start->settings > 1) {
    sfit_summary_label("sweep", &self->text);
    sfit_buffer_print(&self->text, "%zu valid settings; the rest is about the first\n",
                      start->settings);
  }
  add_size(self, "train", &start->train);
  if (reading.files != NULL) {
    SFIT_TRY(sfit_data_file_read(&reading, &start->model->vocabulary, &self->test, error));
    SFIT_TRY(sfit_warn_of_overlap(&start->train, &self->test.data, call->threads, call->team,
                                  call->warnings, error));
    add_size(self, "test", &self->test.data);
    sfit_data_file_free(&self->test);
  }
  sfit_summary_model(start->model, &self->start.fitting, &self->text);
  sfit_summary_label("memory", &self->text);
  sfit_buffer_print(&self->text, "about %.0f MB to fit%s\n",
                    ceil(sfit_fit_memory(start->model, &start->train) / 1e6),
                    call->team != NULL ? ", on each rank" : "");
  return show(self, error);
}

static void find_largest(const sfit_block *block, const sfit_rows *rows, double *largest) {
  for (sfit_row_entry e = sfit_row_entries(rows, 0, rows->count); sfit_row_entry_next(&e);) {
    const size_t first = sfit_block_start(block, e.id);
    if (first < sfit_block_start(block, (size_t)e.id + 1)) {
      largest[first] = fmax(largest[first], fabs(e.value));
    }
  }
}

// A step in a weight is scaled to the largest value of its attribute, so that a column in
// thousands and a 0/1 flag both move the scores by about as much.
static void find_scales(const checker *self, double *scales) {
  const sfit_layout *layout = &self->start.model->layout;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    const sfit_rows *rows = &self->start.train.rows[block->source];
    double *largest = scales + block->first; // at each attribute's first weight
    if (rows->count > 0 && (rows->values != NULL || rows->use_count > 0)) {
      find_largest(block, rows, largest);
    }
    sfit_team_sum(self->call->team, largest, block->count);
    for (size_t a = 0; a < block->attributes; a++) {
      const size_t first = sfit_block_start(block, a);
      for (size_t w = sfit_block_start(block, a + 1); w-- > first;) {
        largest[w] = largest[first] > 0 ? 1 / largest[first] : 1;
      }
    }
  }
}

// Along a random direction d, at a random point w near the starting weights:
//   (f(w + h d) - f(w - h d)) / 2h  =  gradient . d  +  O(h^2)
// The error is measured against the norm of the product's terms, which does not cancel.
static sfit_status measure_gradient(checker *self, double *worst, sfit_error *error) {
  const size_t n = self->start.model->layout.weight_count;
  const double step = 1e-5;
  double *scales = self->vectors;
  double *point = scales + n;
  double *gradient = point + n;
  double *moved = gradient + n;
  const uint64_t seed = (uint64_t)sfit_value_number(self->start.config, "seed", 0);
  sfit_random random = sfit_random_start(seed, 0);
  find_scales(self, scales);
  for (size_t w = 0; w < n; w++) {
    point[w] =
        self->start.model->weights[w] + 0.1 * scales[w] * (sfit_random_uniform(&random) - 0.5);
  }
  double value = 0;
  SFIT_TRY(sfit_loss_evaluate(self->loss, point, &value, gradient, error));
  for (size_t d = 1; d <= DIRECTIONS; d++) {
    double ends[2] = {0};
    double slope = 0;
    double size = 0;
    for (size_t side = 0; side < 2; side++) {
      random = sfit_random_start(seed, d);
      slope = size = 0;
      for (size_t w = 0; w < n; w++) {
        const double direction = scales[w] * (2 * sfit_random_uniform(&random) - 1);
        moved[w] = point[w] + (side == 0 ? -step : step) * direction;
        slope += gradient[w] * direction;
        size += pow(gradient[w] * direction, 2);
      }
      SFIT_TRY(sfit_loss_evaluate(self->loss, moved, &ends[side], NULL, error));
    }
    // The second term is what the rounding of the two values can explain.
    const double scale = sqrt(size) + 1e-3 * fmax(1, fabs(value));
    const double miss = fabs((ends[1] - ends[0]) / (2 * step) - slope) / scale;
    *worst = miss <= *worst ? *worst : isnan(miss) ? INFINITY : miss;
  }
  return SFIT_OK;
}

static sfit_status check_gradient(checker *self, sfit_error *error) {
  const double tolerance = 1e-5;
  const sfit_model *model = self->start.model;
  const sfit_loss_setup setup = sfit_fitting_loss(&self->start.fitting, model, &self->start.train);
  self->vectors = sfit_allocate(model->layout.weight_count, 4 * sizeof(double));
  SFIT_TRY(sfit_team_allocated(self->call->team, self->vectors != NULL, error));
  SFIT_TRY(sfit_loss_create(&setup, &self->loss, error));
  double worst = 0;
  SFIT_TRY(measure_gradient(self, &worst, error));
  if (worst > tolerance) {
    return SFIT_FAIL(error, SFIT_FAILED,
                     "the gradient differs from finite differences by a relative %.2g; check the "
                     "structure's `expected` against its `log_partition` and `parts`",
                     worst);
  }
  sfit_summary_label("gradient", &self->text);
  sfit_buffer_print(&self->text, "matches finite differences, to a relative %.1e\n", worst);
  return show(self, error);
}

static sfit_status check_oracle(checker *self, sfit_error *error) {
  const sfit_model *model = self->start.model;
  const uint64_t seed = (uint64_t)sfit_value_number(self->start.config, "seed", 0);
  size_t checks = 0;
  sfit_status status = SFIT_OK;
  if (model->oracle->structure.outputs != NULL && sfit_team_rank(self->call->team) == 0) {
    status = sfit_conformance_check(model->oracle, sfit_min(model->max_items, CONFORMANCE_ITEMS),
                                    seed, &checks, error);
  }
  SFIT_TRY(sfit_team_agree(self->call->team, status, error));
  sfit_summary_label("oracle", &self->text);
  if (checks > 0) {
    sfit_buffer_add_text(&self->text, "matches brute force in ");
    sfit_summary_count((double)checks, "comparison", &self->text);
  } else {
    sfit_buffer_add_text(&self->text, "not checked, since its outputs cannot be listed");
  }
  sfit_buffer_add_text(&self->text, "\n");
  return show(self, error);
}

static sfit_status check_all(checker *self, sfit_error *error) {
  const sfit_call *call = self->call;
  SFIT_TRY(sfit_team_agree(call->team,
                           sfit_call_config(call, call->operands[0], &self->config, error), error));
  const sfit_running running = {.catalog = call->catalog,
                                .threads = call->threads,
                                .team = call->team,
                                .warnings = call->warnings,
                                .report = sfit_report_print};
  SFIT_TRY(sfit_run_check(self->config, &running, &self->start, error));
  SFIT_TRY(check_sizes(self, error));
  SFIT_TRY(check_oracle(self, error));
  return check_gradient(self, error);
}

static sfit_status check(const sfit_call *call, sfit_error *error) {
  checker self = {.call = call};
  const sfit_status status = check_all(&self, error);
  sfit_buffer_free(&self.text);
  free(self.vectors);
  sfit_loss_free(self.loss);
  sfit_data_file_free(&self.test);
  sfit_start_free(&self.start);
  sfit_value_free(self.config);
  return status;
}

static const sfit_flag flags[] = {
    {"set", "KEY=VALUE", "change a setting; the value is YAML. May be repeated"}, {0}};

const sfit_command sfit_command_check = {
    .name = "check",
    .operands = "EXPERIMENT.yaml",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "validate, size and test an experiment without fitting it",
    .example = "sfit check experiment.yaml --set features.combinations=all",
    .flags = flags,
    .run = check};
