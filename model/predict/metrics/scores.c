// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/scores.h"

#include "core/base/grid.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "formats/text/lines.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

enum {
  EXAMPLE = SFIT_MAX_TALLIES,
  CLUSTER,
  GOLD,
  LABELS,
  APPROXIMATE,
  KNOWN_COLUMNS,
  MAX_COLUMNS = 64
};

static bool has_letters(const sfit_dataset *data) {
  return data->vocabulary->task->labels == SFIT_LABELS_VARIABLES;
}

// By name and in any order, since two models may number the same labels differently.
static uint64_t hash_gold(const sfit_dataset *data, size_t e) {
  const int32_t *gold = sfit_dataset_gold(data, e);
  const sfit_shape shape = sfit_dataset_shape(data, e);
  uint64_t hash = data->records[e].items;
  for (size_t v = 0; v < shape.variables; v++) {
    const uint32_t label = sfit_label_at(shape, gold, v);
    if (has_letters(data)) {
      const char *name = sfit_dataset_label(data, v);
      hash += gold[v] == 1 ? XXH3_64bits(name, strlen(name)) : 0;
    } else if (label != SFIT_NO_ID) {
      const char *name = sfit_dataset_label(data, label);
      hash += XXH3_64bits_withSeed(name, strlen(name), v);
    } else {
      hash += XXH3_64bits_withSeed("", 0, (uint64_t)v << 32 | (uint32_t)gold[v]);
    }
  }
  return hash;
}

static bool is_approximate(const sfit_evaluation *evaluation) {
  return json_is_true(json_object_get(evaluation->metrics, "approximate"));
}

static void add_row(const sfit_evaluation *evaluation, const sfit_dataset *data, size_t e,
                    sfit_buffer *text) {
  const sfit_record *record = &data->records[e];
  sfit_buffer_print(text, "%zu\t", record->index + 1);
  if (record->cluster != SFIT_NO_ID) {
    sfit_buffer_print(text, "%" PRIu32, record->cluster + 1);
  }
  sfit_buffer_print(text, "\tx%016" PRIx64, hash_gold(data, e));
  for (size_t t = 0; t < SFIT_MAX_TALLIES; t++) {
    const double tally = evaluation->tallies[e * SFIT_MAX_TALLIES + t];
    if (evaluation->tally_names.of[t] != NULL) {
      sfit_buffer_add_text(text, "\t");
      sfit_buffer_add_text(text, isfinite(tally) ? sfit_number_format(tally).text : "");
    }
  }
  if (has_letters(data)) {
    sfit_buffer_add_text(text, "\t");
    for (size_t v = record->first_gold; v < record->first_gold + data->vocabulary->labels.count;
         v++) {
      const int code =
          data->gold[v] == SFIT_UNKNOWN ? 0 : 2 * data->gold[v] + evaluation->outputs[v];
      sfit_buffer_add(text, &".pgb"[code], 1);
    }
  }
  sfit_buffer_add_text(text, is_approximate(evaluation) ? "\t1\n" : "\n");
}

static int by_example(const void *left, const void *right) {
  const unsigned long long a = strtoull(*(const char *const *)left, NULL, 10);
  const unsigned long long b = strtoull(*(const char *const *)right, NULL, 10);
  return (a > b) - (a < b);
}

// The members' shares are interleaved in the file.
static void add_in_order(const sfit_buffer *rows, sfit_buffer *text) {
  const char **starts = NULL;
  size_t count = 0;
  size_t capacity = 0;
  for (const char *row = sfit_buffer_text(rows); *row != '\0'; row = strchr(row, '\n') + 1) {
    if (!SFIT_RESERVE(starts, capacity, count + 1)) {
      text->failed = true;
      break;
    }
    starts[count++] = row;
  }
  if (count > 0) {
    qsort(starts, count, sizeof *starts, by_example);
  }
  for (size_t i = 0; i < count; i++) {
    sfit_buffer_add(text, starts[i], strcspn(starts[i], "\n") + 1);
  }
  free(starts);
}

sfit_status sfit_evaluation_print_scores(const sfit_evaluation *evaluation,
                                         const sfit_dataset *data, const sfit_team *team,
                                         sfit_buffer *text, sfit_error *error) {
  sfit_buffer_add_text(text, "example\tcluster\tgold");
  for (size_t t = 0; t < SFIT_MAX_TALLIES; t++) {
    if (evaluation->tally_names.of[t] != NULL) {
      sfit_buffer_print(text, "\t%s", evaluation->tally_names.of[t]);
    }
  }
  sfit_buffer_add_text(text, has_letters(data) ? "\tlabels" : "");
  sfit_buffer_add_text(text, is_approximate(evaluation) ? "\tapproximate\n" : "\n");
  sfit_buffer rows = {0};
  for (size_t e = 0; e < data->count; e++) {
    add_row(evaluation, data, e, &rows);
  }
  sfit_status status = sfit_team_join(team, &rows, error);
  if (status == SFIT_OK) {
    add_in_order(&rows, text);
    status = sfit_team_agree(team, sfit_buffer_status(text, error), error);
  }
  sfit_buffer_free(&rows);
  return status;
}

// ---- Reading ----

typedef struct header {
  size_t count;
  size_t places[KNOWN_COLUMNS]; // MAX_COLUMNS where a column is absent
} header;

// A column that is not known is one of the task's own tallies.
static bool parse_header(char *line, header *columns, sfit_scores *scores) {
  const char *known[KNOWN_COLUMNS] = {
      [EXAMPLE] = "example", "cluster", "gold", "labels", "approximate"};
  memcpy(known, sfit_shared_tallies.of, sizeof sfit_shared_tallies.of);
  char *fields[MAX_COLUMNS];
  columns->count = sfit_tsv_split(line, fields, MAX_COLUMNS);
  for (size_t c = 0; c < KNOWN_COLUMNS; c++) {
    columns->places[c] = MAX_COLUMNS;
  }
  for (size_t f = 0, own = SFIT_SHARED_TALLIES; f < sfit_min(columns->count, MAX_COLUMNS); f++) {
    size_t c = 0;
    while (c < KNOWN_COLUMNS && (known[c] == NULL || strcmp(fields[f], known[c]) != 0)) {
      c++;
    }
    if (c == KNOWN_COLUMNS && own == SFIT_MAX_TALLIES) {
      return false;
    }
    c = c < KNOWN_COLUMNS ? c : own++;
    columns->places[c] = f;
    if (c < SFIT_MAX_TALLIES) {
      scores->tally_names.of[c] = fields[f];
    }
  }
  scores->approximate = columns->places[APPROXIMATE] < MAX_COLUMNS;
  return columns->places[GOLD] < MAX_COLUMNS && columns->places[SFIT_TALLY_EXAMPLES] < MAX_COLUMNS;
}

static bool parse_row(char *line, const header *columns, sfit_score_row *row) {
  char *fields[MAX_COLUMNS + 1] = {[MAX_COLUMNS] = ""};
  if (sfit_tsv_split(line, fields, MAX_COLUMNS) != columns->count) {
    return false;
  }
  *row = (sfit_score_row){.example = fields[columns->places[EXAMPLE]],
                          .cluster = fields[columns->places[CLUSTER]],
                          .gold = fields[columns->places[GOLD]],
                          .labels = fields[columns->places[LABELS]]};
  for (size_t t = 0; t < SFIT_MAX_TALLIES; t++) {
    const char *field = fields[columns->places[t]];
    row->tallies[t] = NAN;
    if (field[0] != '\0' && !sfit_number_parse(field, strlen(field), &row->tallies[t])) {
      return false;
    }
  }
  return true;
}

static sfit_status load_lines(const char *path, sfit_buffer *text, sfit_error *error) {
  sfit_lines *lines = NULL;
  SFIT_TRY(sfit_lines_open(path, NULL, &lines, error));
  sfit_line line;
  sfit_status status = SFIT_OK;
  while ((status = sfit_lines_next(lines, &line, error)) == SFIT_OK && line.text != NULL) {
    sfit_buffer_add(text, line.text, line.length);
    sfit_buffer_add_text(text, "\n");
  }
  sfit_lines_close(lines);
  return status == SFIT_OK ? sfit_buffer_status(text, error) : status;
}

static sfit_status parse_text(const char *path, sfit_scores *scores, sfit_error *error) {
  char *rest = scores->text.bytes;
  header columns = {0};
  sfit_place place = {.file = path, .line = 1};
  bool valid = rest != NULL && parse_header(strsep(&rest, "\n"), &columns, scores);
  while (valid && rest != NULL) {
    char *line = strsep(&rest, "\n");
    place.line++;
    if (!SFIT_RESERVE(scores->rows, scores->capacity, scores->count + 1)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    valid = line[0] == '\0' || parse_row(line, &columns, &scores->rows[scores->count++]);
  }
  if (!valid || scores->count == 0) {
    return SFIT_REFUSE(error, place, "is not as `sfit run` writes it; repeat the run");
  }
  return SFIT_OK;
}

sfit_status sfit_scores_read(const char *path, sfit_scores *scores, sfit_error *error) {
  SFIT_TRY(load_lines(path, &scores->text, error));
  return parse_text(path, scores, error);
}

sfit_status sfit_scores_of(const sfit_evaluation *evaluation, const sfit_dataset *data,
                           sfit_scores *scores, sfit_error *error) {
  SFIT_TRY(sfit_evaluation_print_scores(evaluation, data, NULL, &scores->text, error));
  return parse_text(data->path, scores, error);
}

void sfit_scores_free(sfit_scores *scores) {
  sfit_buffer_free(&scores->text);
  free(scores->rows);
  *scores = (sfit_scores){0};
}
