// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/store/checkpoint.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/store/sections.h"
#include "experiment/config/config.h"
#include "experiment/config/paths.h"
#include "experiment/config/yaml.h"

#include <string.h>

enum { CONFIG, NOTES, KEPT, STATE, WEIGHTS, SECTIONS };
enum { PROGRESS_BYTES = 6 * 8 };

static const sfit_section layout[SECTIONS] = {{.tag = "config", .version = 1, .required = true},
                                              {.tag = "notes", .version = 1, .required = true},
                                              {.tag = "kept", .version = 1, .required = true},
                                              {.tag = "state", .version = 1, .required = true},
                                              {.tag = "weights", .version = 1, .required = true}};

static sfit_cursor cursor_of(const sfit_buffer *buffer) {
  return (sfit_cursor){.bytes = sfit_buffer_text(buffer), .left = buffer->length};
}

sfit_status sfit_checkpoint_fill(const sfit_checkpoint *checkpoint, sfit_file *file,
                                 sfit_error *error) {
  SFIT_TRY(sfit_buffer_status(&checkpoint->kept, error));
  sfit_buffer notes = {0};
  json_t *tree =
      json_pack("{s:s, s:O, s:o, s:b}", "kernel", checkpoint->kernel, "hashes", checkpoint->hashes,
                "fits", checkpoint->finished ? json_array() : json_incref(checkpoint->fits),
                "finished", checkpoint->finished);
  sfit_json_print(tree, JSON_COMPACT, &notes);
  json_decref(tree);
  sfit_section sections[SECTIONS];
  memcpy(sections, layout, sizeof sections);
  sections[CONFIG].body = cursor_of(&checkpoint->experiment);
  sections[NOTES].body = cursor_of(&notes);
  sections[KEPT].body = cursor_of(&checkpoint->kept);
  const sfit_cursor nothing = {.bytes = ""};
  sections[STATE].body = checkpoint->state.bytes != NULL ? checkpoint->state : nothing;
  sections[WEIGHTS].body = checkpoint->state.bytes != NULL ? checkpoint->weights : nothing;
  sfit_sections_write(file, "checkpoint", sections, SECTIONS);
  const sfit_status status = sfit_buffer_status(&notes, error);
  sfit_buffer_free(&notes);
  return status;
}

static sfit_status refuse_damage(const char *path, sfit_error *error) {
  return SFIT_REFUSE(error, (sfit_place){.file = path},
                     "the checkpoint is damaged or of another run; start again without --resume");
}

sfit_status sfit_checkpoint_parse(sfit_checkpoint *checkpoint, const char *path,
                                  sfit_error *error) {
  sfit_section sections[SECTIONS];
  memcpy(sections, layout, sizeof sections);
  SFIT_TRY(sfit_sections_read(&checkpoint->bytes, path, "checkpoint", sections, SECTIONS, error));
  sfit_buffer_add(&checkpoint->experiment, sections[CONFIG].body.bytes, sections[CONFIG].body.left);
  sfit_buffer_add(&checkpoint->kept, sections[KEPT].body.bytes, sections[KEPT].body.left);
  SFIT_TRY(sfit_buffer_status(&checkpoint->experiment, error));
  SFIT_TRY(sfit_buffer_status(&checkpoint->kept, error));
  checkpoint->state = sections[STATE].body.left > 0 ? sections[STATE].body : (sfit_cursor){0};
  checkpoint->weights = sections[WEIGHTS].body;
  json_t *notes = json_loadb(sections[NOTES].body.bytes, sections[NOTES].body.left, 0, NULL);
  const char *kernel = json_string_value(json_object_get(notes, "kernel"));
  sfit_format(checkpoint->kernel, sizeof checkpoint->kernel, "%s", kernel != NULL ? kernel : "");
  json_decref(checkpoint->hashes);
  json_decref(checkpoint->fits);
  checkpoint->hashes = json_incref(json_object_get(notes, "hashes"));
  checkpoint->fits = json_incref(json_object_get(notes, "fits"));
  checkpoint->finished = json_is_true(json_object_get(notes, "finished"));
  json_decref(notes);
  const json_t *fits = checkpoint->fits;
  bool sound =
      json_is_array(fits) && json_is_object(checkpoint->hashes) && checkpoint->kernel[0] != '\0';
  for (size_t f = 0; f < json_array_size(fits); f++) {
    const json_t *fit = json_object_get(json_array_get(fits, f), "fit");
    sound = sound && json_is_string(json_object_get(fit, "stop"));
  }
  return sound ? SFIT_OK : refuse_damage(path, error);
}

void sfit_checkpoint_free(sfit_checkpoint *checkpoint) {
  json_decref(checkpoint->hashes);
  json_decref(checkpoint->fits);
  sfit_buffer_free(&checkpoint->experiment);
  sfit_buffer_free(&checkpoint->kept);
  sfit_buffer_free(&checkpoint->bytes);
  *checkpoint = (sfit_checkpoint){0};
}

static void add_progress(sfit_buffer *bytes, const sfit_progress *progress) {
  sfit_buffer_add_u64(bytes, progress->iteration);
  sfit_buffer_add_u64(bytes, progress->evaluations);
  sfit_buffer_add_f64(bytes, progress->objective);
  sfit_buffer_add_f64(bytes, progress->gradient_norm);
  sfit_buffer_add_f64(bytes, progress->seconds);
  sfit_buffer_add_u64(bytes, progress->stop);
}

static sfit_progress take_progress(sfit_cursor *cursor) {
  sfit_progress progress = {0};
  progress.iteration = (size_t)sfit_cursor_u64(cursor);
  progress.evaluations = (size_t)sfit_cursor_u64(cursor);
  progress.objective = sfit_cursor_f64(cursor);
  progress.gradient_norm = sfit_cursor_f64(cursor);
  progress.seconds = sfit_cursor_f64(cursor);
  const uint64_t stop = sfit_cursor_u64(cursor);
  cursor->failed |= stop > SFIT_STOP_INTERRUPTED;
  progress.stop = cursor->failed ? SFIT_STOP_NONE : (sfit_stop)stop;
  return progress;
}

// An entry is: number, weight count, row count, loss, last progress, weights, rows of the trace.
void sfit_checkpoint_keep(sfit_checkpoint *checkpoint, size_t number, const sfit_model *model,
                          const sfit_fit_result *fit) {
  sfit_buffer *kept = &checkpoint->kept;
  sfit_buffer_add_u64(kept, number);
  sfit_buffer_add_u64(kept, model->layout.weight_count);
  sfit_buffer_add_u64(kept, fit->trace.count);
  sfit_buffer_add_f64(kept, fit->loss);
  add_progress(kept, &fit->last);
  sfit_buffer_add_words(kept, model->weights, model->layout.weight_count, sizeof(double));
  for (size_t row = 0; row < fit->trace.count; row++) {
    add_progress(kept, &fit->trace.rows[row]);
  }
}

sfit_status sfit_checkpoint_restore(const sfit_checkpoint *checkpoint, size_t number,
                                    sfit_model *model, sfit_fit_result *fit, sfit_error *error) {
  sfit_cursor cursor = cursor_of(&checkpoint->kept);
  while (!cursor.failed) {
    const uint64_t found = sfit_cursor_u64(&cursor);
    const size_t weights = sfit_cursor_count(&cursor, sizeof(double));
    const size_t rows = sfit_cursor_count(&cursor, PROGRESS_BYTES);
    fit->loss = sfit_cursor_f64(&cursor);
    fit->last = take_progress(&cursor);
    if (found != number || !sfit_references_accept(model, weights)) {
      sfit_cursor_take(&cursor, weights, sizeof(double));
      sfit_cursor_take(&cursor, rows, PROGRESS_BYTES);
      continue;
    }
    SFIT_TRY(sfit_references_read_weights(model, &cursor, weights, error));
    if (!SFIT_RESERVE(fit->trace.rows, fit->trace.capacity, rows)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    for (fit->trace.count = 0; fit->trace.count < rows; fit->trace.count++) {
      fit->trace.rows[fit->trace.count] = take_progress(&cursor);
    }
    break;
  }
  const json_t *record = json_object_get(json_array_get(checkpoint->fits, number), "fit");
  fit->last.stop_words = json_string_value(json_object_get(record, "stop"));
  fit->last.evidence = json_string_value(json_object_get(record, "evidence"));
  fit->last.gap = json_number_value(json_object_get(record, "gap"));
  return cursor.failed ? refuse_damage(NULL, error) : SFIT_OK;
}

static bool may_change(const char *key) {
  static const char *const keys[] = {"threads", "output", "name", "plugins",
                                     "optimizer.checkpoint_seconds"};
  for (size_t i = 0; i < SFIT_COUNT_OF(keys); i++) {
    if (strcmp(key, keys[i]) == 0) {
      return true;
    }
  }
  return false;
}

static bool same_number(const sfit_value *a, const sfit_value *b) {
  double x = 0;
  double y = 0;
  return a != NULL && b != NULL && a->text != NULL && b->text != NULL &&
         sfit_number_parse(a->text, strlen(a->text), &x) &&
         sfit_number_parse(b->text, strlen(b->text), &y) && x == y;
}

static void add_setting(const sfit_value *value, sfit_buffer *text) {
  if (value != NULL) {
    sfit_yaml_describe(value, text);
  } else {
    sfit_buffer_add_text(text, "unset");
  }
}

// The checkpoints of 0.1.0 spell out these defaults, for which an unset key now stands.
static bool is_old_default(const char *key, const sfit_value *stored, const sfit_value *now) {
  static const char *const defaults[][2] = {
      {"optimizer.max_iterations", "5000"}, {"data.header", "true"}, {"data.decimal", "."}};
  // `auto` asks the same of each fit as log_loss, which was the default.
  bool found = strcmp(key, "validation.metric") == 0 && stored != NULL && stored->text != NULL &&
               now != NULL && strcmp(stored->text, "log_loss") == 0 &&
               strcmp(now->text, "auto") == 0;
  for (size_t i = 0;
       now == NULL && stored != NULL && stored->text != NULL && i < SFIT_COUNT_OF(defaults); i++) {
    found |= strcmp(key, defaults[i][0]) == 0 && strcmp(stored->text, defaults[i][1]) == 0;
  }
  return found;
}

// A key that only the defaults bring is no difference: a later version may have added it.
// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static void add_differences(const char *key, const sfit_value *stored, const sfit_value *now,
                            const sfit_value *typed, sfit_buffer *text) {
  if (may_change(key) || sfit_yaml_equal(stored, now) || same_number(stored, now) ||
      (stored == NULL && typed == NULL) || is_old_default(key, stored, now)) {
    return;
  }
  const bool by_key = stored != NULL && now != NULL && stored->kind == SFIT_VALUE_MAP &&
                      now->kind == SFIT_VALUE_MAP;
  if (!by_key) {
    sfit_buffer_print(text, "%s%s was ", text->length > 0 ? ", " : "", key);
    add_setting(stored, text);
    sfit_buffer_add_text(text, " and is now ");
    add_setting(now, text);
    return;
  }
  for (size_t i = 0; i < stored->count + now->count; i++) {
    const char *name = (i < stored->count ? stored->items[i] : now->items[i - stored->count])->key;
    if (i < stored->count || sfit_value_get(stored, name) == NULL) {
      char inner[256];
      sfit_format(inner, sizeof inner, "%s%s%s", key, key[0] != '\0' ? "." : "", name);
      add_differences(inner, sfit_value_get(stored, name), sfit_value_get(now, name),
                      sfit_value_get(typed, name), text);
    }
  }
}

// The order of a sweep's keys is the order of its fits.
static bool sweeps_alike(const sfit_value *stored, const sfit_value *now) {
  for (size_t k = 0; stored != NULL && now != NULL && k < sfit_min(stored->count, now->count);
       k++) {
    if (stored->kind != SFIT_VALUE_MAP || strcmp(stored->items[k]->key, now->items[k]->key) != 0) {
      return false;
    }
  }
  return true;
}

static sfit_status compare(sfit_value *stored, sfit_value *now, const sfit_value *typed,
                           const char *path, sfit_error *error) {
  SFIT_TRY(sfit_paths_hide("", stored, error));
  SFIT_TRY(sfit_paths_hide("", now, error));
  sfit_buffer text = {0};
  add_differences("", stored, now, typed, &text);
  if (text.length == 0 &&
      !sweeps_alike(sfit_value_get(stored, "sweep"), sfit_value_get(now, "sweep"))) {
    sfit_buffer_add_text(&text, "the sweep's keys are in another order");
  }
  sfit_status status = sfit_buffer_status(&text, error);
  if (text.length > 0) {
    status = SFIT_REFUSE(error, (sfit_place){.file = path},
                         "cannot resume, since %.800s; undo that, or start again without --resume",
                         text.bytes);
  }
  sfit_buffer_free(&text);
  return status;
}

sfit_status sfit_checkpoint_compare(const sfit_checkpoint *checkpoint, const char *path,
                                    const sfit_value *typed, const sfit_value *resolved,
                                    sfit_error *error) {
  sfit_value *stored = NULL;
  SFIT_TRY(sfit_config_parse(sfit_buffer_text(&checkpoint->experiment),
                             checkpoint->experiment.length, path, &stored, error));
  sfit_value *now = sfit_value_copy(resolved);
  const sfit_status status =
      now != NULL ? compare(stored, now, typed, path, error) : SFIT_OUT_OF_MEMORY(error);
  sfit_value_free(stored);
  sfit_value_free(now);
  return status;
}
