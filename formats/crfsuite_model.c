// SPDX-License-Identifier: GPL-3.0-or-later
// The file is little-endian, with 32-bit integers. Its header gives the offsets of five chunks,
// each of which starts with a tag and its size:
//
//   FEAT        a count, then records of type, source, label and a double
//   CQDB twice  the labels and the attributes: a flag, a byte-order mark, then the length and the
//               offset of an array that leads from an id to a record of id, length and bytes
//   LFRF, AFRF  a count, then for each label or attribute the offset of a list of its features
//
// Offsets in a CQDB count from the chunk's start, and the others from the file's. There is no
// checksum, so all that the file says twice is compared.
#include "formats/crfsuite_model.h"

#include "core/base/memory.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

enum { WORD = 4, FEATURE_BYTES = 20, VERSION = 100, BYTE_ORDER_MARK = 0x62445371 };

typedef struct parser {
  sfit_cursor file;
  sfit_place place;
  sfit_crfsuite_model *model;
  sfit_error *error;
} parser;

static sfit_status require(const parser *p, bool holds, const char *part) {
  return holds ? SFIT_OK
               : SFIT_REFUSE(p->error, p->place,
                             "this CRFsuite model is damaged in its %s; copy or train it again",
                             part);
}

static uint32_t next_word(sfit_cursor *cursor) {
  uint32_t word = 0;
  sfit_cursor_words(cursor, &word, 1, WORD);
  return word;
}

static bool next_is(sfit_cursor *cursor, const char *tag) {
  const char *found = sfit_cursor_take(cursor, 1, WORD);
  return found != NULL && memcmp(found, tag, WORD) == 0;
}

static sfit_cursor at_offset(sfit_cursor whole, size_t offset) {
  sfit_cursor_take(&whole, offset, 1);
  return whole;
}

// The whole chunk, from its tag on. The cursor has failed if there is no such chunk.
static sfit_cursor chunk_at(const parser *p, size_t offset, const char *tag) {
  sfit_cursor chunk = at_offset(p->file, offset);
  sfit_cursor start = chunk;
  const bool tagged = next_is(&start, tag);
  const size_t size = next_word(&start);
  chunk.failed |= !tagged || size > chunk.left;
  chunk.left = chunk.failed ? 0 : size;
  return chunk;
}

static sfit_cursor body_of(sfit_cursor chunk) {
  sfit_cursor_take(&chunk, 2, WORD);
  return chunk;
}

// ---- Names ----

static sfit_status read_name(const parser *p, sfit_cursor record, const char *part,
                             sfit_names *names) {
  const size_t id = names->count;
  const bool has_id = next_word(&record) == id;
  const size_t size = next_word(&record);
  const char *name = sfit_cursor_take(&record, size, 1);
  SFIT_TRY(require(p, has_id && name != NULL && strnlen(name, size) + 1 == size, part));
  // With no room for the result, this only validates and counts.
  if (utf8proc_decompose((const uint8_t *)name, 0, NULL, 0, UTF8PROC_NULLTERM) < 0) {
    return SFIT_REFUSE(p->error, p->place,
                       "'%.80s', among the %s, is not UTF-8; if the model is not damaged, convert "
                       "its data to UTF-8 and train it again",
                       name, part);
  }
  const uint32_t added = sfit_names_add(names, name, size - 1);
  return added == SFIT_NO_ID ? SFIT_OUT_OF_MEMORY(p->error) : require(p, added == id, part);
}

static sfit_status read_names(const parser *p, size_t offset, size_t count, const char *part,
                              sfit_names *names) {
  const sfit_cursor chunk = chunk_at(p, offset, "CQDB");
  sfit_cursor body = body_of(chunk);
  next_word(&body); // the flag
  SFIT_TRY(require(p, next_word(&body) == BYTE_ORDER_MARK, part));
  SFIT_TRY(require(p, next_word(&body) == count, part));
  sfit_cursor offsets = at_offset(chunk, next_word(&body));
  while (names->count < count) {
    SFIT_TRY(read_name(p, at_offset(chunk, next_word(&offsets)), part, names));
    // Records that overlap could otherwise spell far more text than the file holds.
    SFIT_TRY(require(p, !offsets.failed && names->text.length <= chunk.left, part));
  }
  return SFIT_OK;
}

// ---- Features ----

static const sfit_names *sources_of(const sfit_crfsuite_model *model, bool is_transition) {
  return is_transition ? &model->labels : &model->attributes;
}

static sfit_status read_features(const parser *p, size_t offset) {
  sfit_crfsuite_model *model = p->model;
  sfit_cursor body = body_of(chunk_at(p, offset, "FEAT"));
  const size_t count = next_word(&body);
  SFIT_TRY(require(p, !body.failed && body.left == count * FEATURE_BYTES, "features"));
  model->features = sfit_allocate(count, sizeof *model->features);
  if (model->features == NULL) {
    return SFIT_OUT_OF_MEMORY(p->error);
  }
  while (model->feature_count < count) {
    sfit_crfsuite_feature *feature = &model->features[model->feature_count++];
    const uint32_t type = next_word(&body);
    feature->is_transition = type == 1;
    feature->source = next_word(&body);
    feature->label = next_word(&body);
    feature->weight = sfit_cursor_f64(&body);
    SFIT_TRY(require(p,
                     type <= 1 && feature->source < sources_of(model, type == 1)->count &&
                         feature->label < model->labels.count && isfinite(feature->weight),
                     "features"));
  }
  return SFIT_OK;
}

// CRFsuite finds features through these lists, so they must hold each one once, under its source.
static sfit_status check_lists(const parser *p, size_t offset, bool is_transition, size_t *listed) {
  const char *part = "lists of features";
  const sfit_crfsuite_model *model = p->model;
  const size_t sources = sources_of(model, is_transition)->count;
  sfit_cursor offsets = body_of(chunk_at(p, offset, is_transition ? "LFRF" : "AFRF"));
  SFIT_TRY(require(p, next_word(&offsets) >= sources && !offsets.failed, part));
  for (size_t source = 0; source < sources; source++) {
    sfit_cursor list = at_offset(p->file, next_word(&offsets));
    size_t least = 0;
    for (size_t left = next_word(&list); left > 0; left--, ++*listed) {
      const size_t id = next_word(&list);
      SFIT_TRY(require(p,
                       id >= least && id < model->feature_count &&
                           model->features[id].source == source &&
                           model->features[id].is_transition == is_transition,
                       part));
      least = id + 1;
    }
    SFIT_TRY(require(p, !offsets.failed && !list.failed, part));
  }
  return SFIT_OK;
}

static int compare_features(const void *first, const void *second) {
  const sfit_crfsuite_feature *a = first;
  const sfit_crfsuite_feature *b = second;
  if (a->is_transition != b->is_transition) {
    return a->is_transition ? 1 : -1;
  }
  if (a->source != b->source) {
    return a->source > b->source ? 1 : -1;
  }
  return (a->label > b->label) - (a->label < b->label);
}

static sfit_status sort_features(const parser *p) {
  sfit_crfsuite_feature *features = p->model->features;
  qsort(features, p->model->feature_count, sizeof *features, compare_features);
  for (size_t f = 1; f < p->model->feature_count; f++) {
    SFIT_TRY(require(p, compare_features(&features[f - 1], &features[f]) != 0, "features"));
  }
  return SFIT_OK;
}

// ---- The whole file ----

static sfit_status parse(const parser *p) {
  sfit_cursor header = p->file;
  if (!next_is(&header, "lCRF")) {
    return SFIT_REFUSE(p->error, p->place,
                       "this is no model of CRFsuite's; give the file that its training wrote");
  }
  const size_t size = next_word(&header);
  if (size != p->file.left) {
    return SFIT_REFUSE(p->error, p->place,
                       "this CRFsuite model is damaged: it has %zu bytes, and its header says %zu; "
                       "copy or train it again",
                       p->file.left, size);
  }
  SFIT_TRY(require(p, next_is(&header, "FOMC") && next_word(&header) == VERSION, "header"));
  next_word(&header); // a count of features, which CRFsuite leaves 0
  const size_t labels = next_word(&header);
  const size_t attributes = next_word(&header);
  enum { FEATURES, LABELS, ATTRIBUTES, LABEL_LISTS, ATTRIBUTE_LISTS, CHUNKS };
  uint32_t offsets[CHUNKS] = {0};
  sfit_cursor_words(&header, offsets, CHUNKS, WORD);
  SFIT_TRY(require(p, !header.failed, "header"));
  SFIT_TRY(read_names(p, offsets[LABELS], labels, "labels", &p->model->labels));
  if (labels == 0) {
    return SFIT_REFUSE(p->error, p->place, "this CRFsuite model has no labels; train it on data");
  }
  SFIT_TRY(read_names(p, offsets[ATTRIBUTES], attributes, "attributes", &p->model->attributes));
  SFIT_TRY(read_features(p, offsets[FEATURES]));
  size_t listed = 0;
  SFIT_TRY(check_lists(p, offsets[LABEL_LISTS], true, &listed));
  SFIT_TRY(check_lists(p, offsets[ATTRIBUTE_LISTS], false, &listed));
  SFIT_TRY(require(p, listed == p->model->feature_count, "lists of features"));
  return sort_features(p);
}

bool sfit_is_crfsuite_model(const sfit_buffer *bytes) {
  return next_is(&(sfit_cursor){.bytes = bytes->bytes, .left = bytes->length}, "lCRF");
}

sfit_status sfit_crfsuite_model_parse(const sfit_buffer *bytes, const char *path,
                                      sfit_crfsuite_model *model, sfit_error *error) {
  *model = (sfit_crfsuite_model){0};
  const parser p = {{.bytes = bytes->bytes, .left = bytes->length}, {.file = path}, model, error};
  const sfit_status status = parse(&p);
  if (status != SFIT_OK) {
    sfit_crfsuite_model_free(model);
  }
  return status;
}

void sfit_crfsuite_model_free(sfit_crfsuite_model *model) {
  if (model != NULL) {
    sfit_names_free(&model->labels);
    sfit_names_free(&model->attributes);
    free(model->features);
    *model = (sfit_crfsuite_model){0};
  }
}
