// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/tagged.h"

#include "core/base/memory.h"
#include "core/data/tags.h"
#include "formats/text/lines.h"
#include "tasks/tasks.h"

enum { GOLD, FOUND };

typedef struct tagged {
  sfit_vocabulary vocabulary;
  sfit_dataset data;
  int32_t *labels[2]; // [count] each
  size_t capacities[2];
  size_t count;
  size_t fields; // of the first item
  sfit_place place;
  sfit_error *error;
} tagged;

static sfit_status end_sequence(tagged *t) {
  const sfit_record record = {.index = t->data.count,
                              .items = t->count - t->data.gold_count,
                              .weight = 1,
                              .cluster = SFIT_NO_ID,
                              .fold = SFIT_NO_ID};
  if (record.items == 0) {
    return SFIT_OK;
  }
  return sfit_dataset_add(&t->data, record, t->labels[GOLD] + t->data.gold_count, NULL, t->error);
}

static bool starts_with_field(const char *line, const char *field) {
  return strcspn(line, " \t") == strlen(field) && strncmp(line, field, strlen(field)) == 0;
}

static sfit_status add_line(tagged *t, const char *line) {
  line += strspn(line, " \t");
  if (*line == '\0' || starts_with_field(line, "-DOCSTART-") || starts_with_field(line, "-X-")) {
    return end_sequence(t);
  }
  const char *last[2] = {line, line};
  size_t fields = 0;
  for (; *line != '\0'; fields++) {
    last[GOLD] = last[FOUND];
    last[FOUND] = line;
    line += strcspn(line, " \t");
    line += strspn(line, " \t");
  }
  t->fields = t->count == 0 ? fields : t->fields;
  if (fields < 2 || fields != t->fields) {
    return SFIT_REFUSE(
        t->error, t->place,
        "has %zu of %zu fields; end every line with the gold and the predicted label", fields,
        sfit_max(t->fields, 2));
  }
  for (size_t side = GOLD; side <= FOUND; side++) {
    const uint32_t id =
        sfit_names_add(&t->vocabulary.labels, last[side], strcspn(last[side], " \t"));
    if (id == SFIT_NO_ID || !SFIT_RESERVE(t->labels[side], t->capacities[side], t->count + 1)) {
      return SFIT_OUT_OF_MEMORY(t->error);
    }
    t->labels[side][t->count] = (int32_t)id;
  }
  t->count++;
  return SFIT_OK;
}

static void warn_of_stray_label(const tagged *t, const sfit_warnings *warnings) {
  const char *stray = NULL;
  bool has_chunks = false;
  for (size_t label = 0; label < t->vocabulary.labels.count; label++) {
    const sfit_tag tag = sfit_tag_parse(sfit_names_text(&t->vocabulary.labels, label));
    stray = tag.prefix == 0 ? tag.type : stray;
    has_chunks |= tag.prefix != 0 && tag.type[0] != '\0';
  }
  if (has_chunks && stray != NULL) {
    sfit_warn(warnings, (sfit_place){.file = t->place.file},
              "spans are not scored, since '%.80s' is not O or a tag that starts B-, I-, E- or S-",
              stray);
  }
}

static sfit_status read_items(tagged *t, sfit_lines *lines) {
  for (;;) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, t->error));
    if (line.text == NULL) {
      break;
    }
    t->place.line = line.number;
    SFIT_TRY(add_line(t, line.composed.text));
  }
  if (t->count == 0) {
    return SFIT_REFUSE(
        t->error, (sfit_place){.file = t->place.file},
        "has no items; give a line per item, ending with the gold and the predicted label");
  }
  return end_sequence(t);
}

sfit_status sfit_evaluate_tagged(const char *path, const char *encoding,
                                 const sfit_warnings *warnings, sfit_evaluation *evaluation,
                                 sfit_error *error) {
  sfit_lines *lines = NULL;
  *evaluation = (sfit_evaluation){0};
  SFIT_TRY(sfit_lines_open(path, encoding, &lines, error));
  tagged t = {.vocabulary = {.task = sfit_task_for(SFIT_GOLD_LABEL)},
              .place = {.file = sfit_lines_name(lines)},
              .error = error};
  t.data.vocabulary = &t.vocabulary;
  sfit_status status = read_items(&t, lines);
  sfit_answers predictions = {.outputs = t.labels[FOUND]};
  if (status == SFIT_OK) {
    warn_of_stray_label(&t, warnings);
    const sfit_evaluating how = {.detailed = true};
    status = sfit_evaluate_predictions(&t.data, &predictions, &how, evaluation, error);
  }
  sfit_answers_release(&predictions);
  free(t.labels[GOLD]);
  sfit_dataset_free(&t.data);
  sfit_vocabulary_free(&t.vocabulary);
  sfit_lines_close(lines);
  return status;
}
