// SPDX-License-Identifier: GPL-3.0-or-later
// Each thread expands a run of the sequences. The first adds to the reader's data set. Each other
// has its own rows and, for training data, its own attributes. Those are then appended run by run,
// so an attribute is numbered where it first occurs in the file.
#include "formats/templates/queue.h"

#include "core/base/threads.h"
#include "formats/templates/row_maker.h"

enum {
  LEAST_ROWS = 4096, // that are worth a thread
  AHEAD = 16,        // names between asking for a slot and using it
};

typedef struct sfit_queue_run {
  const uint32_t *first; // in the queue's `ids`
  const uint32_t *end;
  sfit_reader reader; // with only what a row maker uses
  sfit_dataset data;
  sfit_vocabulary vocabulary;
  sfit_tracks tracks; // a copy, which shares the dictionaries
  sfit_row_maker maker;
} run;

typedef struct flushing {
  const sfit_tracks *tracks;
  run *runs;
} flushing;

static size_t track_length(const sfit_templates *templates, size_t view, size_t items) {
  return items + 2 * templates->views[view].reach;
}

static const uint32_t *next_sequence(const sfit_templates *templates, const uint32_t *sequence) {
  const uint32_t *end = sequence + 1;
  for (size_t v = 0; v < templates->view_count; v++) {
    end += track_length(templates, v, sequence[0]);
  }
  return end;
}

void sfit_queue_add(sfit_sequence_queue *queue, const sfit_tracks *tracks, sfit_reader *reader) {
  const sfit_templates *templates = tracks->templates;
  const uint32_t items = (uint32_t)tracks->items;
  queue->tracks = tracks;
  sfit_buffer_add(&queue->ids, &items, sizeof items);
  for (size_t v = 0; v < templates->view_count; v++) {
    sfit_buffer_add(&queue->ids, tracks->tracks[v].ids,
                    track_length(templates, v, items) * sizeof(uint32_t));
  }
  reader->failed |= queue->ids.failed;
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    const size_t rows = sfit_row_maker_makes(templates, s) ? sfit_source_rows(s, items) : 0;
    queue->rows[s] += rows;
    reader->data->rows[s].count += rows;
  }
}

// ---- Expanding ----

static void expand_sequences(run *self) {
  sfit_tracks *tracks = &self->tracks;
  sfit_row_maker *maker = &self->maker;
  const sfit_templates *templates = tracks->templates;
  for (const uint32_t *at = self->first; at < self->end && !self->reader.failed;) {
    if (maker->memo.pages == NULL && !sfit_row_maker_start(maker, &self->reader, tracks)) {
      self->reader.failed = true;
      return;
    }
    tracks->items = *at++;
    for (size_t v = 0; v < templates->view_count; v++) {
      tracks->tracks[v].ids = (uint32_t *)at;
      at += track_length(templates, v, tracks->items);
    }
    sfit_row_maker_add(maker);
    if (sfit_memo_tuple_bytes(&maker->memo) > SFIT_MOST_REMEMBERED_BYTES) {
      sfit_row_maker_free(maker);
    }
  }
}

static void expand_run(void *context, size_t share) {
  const flushing *all = context;
  run *self = &all->runs[share];
  const size_t views = all->tracks->templates->view_count;
  self->tracks.templates = all->tracks->templates;
  if (self->tracks.tracks == NULL) {
    self->tracks.tracks = sfit_allocate(views, sizeof *self->tracks.tracks);
  }
  self->reader.failed |= self->tracks.tracks == NULL;
  if (self->tracks.tracks != NULL) {
    memcpy(self->tracks.tracks, all->tracks->tracks, views * sizeof *self->tracks.tracks);
    expand_sequences(self);
  }
  if (self->reader.reading.growing != NULL) { // its numbers are the run's own
    sfit_row_maker_free(&self->maker);
  }
}

static void start_run(const sfit_reader *reader, bool first, run *self) {
  sfit_reader *own = &self->reader;
  *own = (sfit_reader){.reading = reader->reading,
                       .schema = reader->schema,
                       .source = reader->source,
                       .data = first ? reader->data : &self->data,
                       .bias = reader->bias};
  self->data.vocabulary = reader->data->vocabulary;
  if (first || reader->reading.growing == NULL) {
    return;
  }
  self->data.vocabulary = own->reading.growing = &self->vocabulary;
  if (reader->bias != SFIT_NO_ID) {
    own->bias = sfit_reader_attribute(own, sfit_span_of(SFIT_BIAS_NAME), SFIT_ATTRIBUTE_BIAS);
  }
}

// Gives the runs about the same number of rows.
static void cut_runs(const sfit_sequence_queue *queue, const sfit_reader *reader, run *runs,
                     size_t count) {
  const uint32_t *at = (const uint32_t *)(const void *)queue->ids.bytes;
  size_t rows = 0;
  for (size_t r = 0; r < count; r++) {
    start_run(reader, r == 0, &runs[r]);
    runs[r].first = at;
    while (rows * count < queue->rows[reader->source] * (r + 1)) {
      rows += sfit_source_rows(reader->source, at[0]);
      at = next_sequence(queue->tracks->templates, at);
    }
    runs[r].end = at;
  }
}

// ---- Appending a run ----

typedef struct renumbering {
  const sfit_attributes *from;
  sfit_attributes *to;
  uint32_t *ids; // [from->names.count]
  uint32_t *hashes;
} renumbering;

static void find_names(void *context, size_t first, size_t end) {
  const renumbering *self = context;
  const sfit_names *names = &self->from->names;
  for (; first < end; first += AHEAD) {
    const size_t last = sfit_min(first + AHEAD, end);
    for (size_t a = first; a < last; a++) {
      self->hashes[a] =
          sfit_names_hash(&self->to->names, sfit_names_text(names, a), sfit_names_length(names, a));
    }
    for (size_t a = first; a < last; a++) {
      self->ids[a] = sfit_names_find_hashed(&self->to->names, sfit_names_text(names, a),
                                            sfit_names_length(names, a), self->hashes[a]);
    }
  }
}

static bool add_new_names(const renumbering *self) {
  const sfit_names *names = &self->from->names;
  for (size_t a = 0; a < names->count; a++) {
    sfit_names_prefetch_slot(&self->to->names, self->hashes[sfit_min(a + AHEAD, names->count - 1)]);
    if (self->ids[a] == SFIT_NO_ID) {
      self->ids[a] = sfit_attributes_add_hashed(self->to, sfit_names_text(names, a),
                                                sfit_names_length(names, a), self->hashes[a],
                                                self->from->kinds[a]);
    }
    if (self->ids[a] == SFIT_NO_ID) {
      return false;
    }
  }
  return true;
}

typedef struct appending {
  const sfit_rows *from;
  const uint32_t *ids; // of its attributes in `to`, or null if they are the same
  sfit_rows *to;
} appending;

static void copy_rows(void *context, size_t first, size_t end) {
  const appending *self = context;
  const sfit_rows *from = self->from;
  const sfit_rows *to = self->to;
  for (size_t r = first; r < end; r++) {
    to->starts[to->count + r + 1] = to->entries + from->starts[r + 1];
  }
  for (size_t e = from->starts[first]; e < from->starts[end]; e++) {
    to->ids[to->entries + e] = self->ids != NULL ? self->ids[from->ids[e]] : from->ids[e];
  }
}

static bool append_rows(const sfit_rows *from, const uint32_t *ids, int threads, sfit_rows *to) {
  if (!SFIT_RESERVE(to->starts, to->starts_capacity, to->count + from->count + 1) ||
      !SFIT_RESERVE(to->ids, to->ids_capacity, to->entries + from->entries)) {
    return false;
  }
  to->starts[0] = 0;
  sfit_threads_split(from->count, threads, copy_rows, &(appending){from, ids, to});
  to->count += from->count;
  to->entries += from->entries;
  return true;
}

static bool append_source(const run *self, sfit_source source, int threads, sfit_reader *reader) {
  const sfit_rows *from = &self->data.rows[source];
  sfit_rows *to = &reader->data->rows[source];
  if (reader->reading.growing == NULL) {
    return append_rows(from, NULL, threads, to);
  }
  const size_t count = self->vocabulary.attributes[source].names.count;
  renumbering names = {.from = &self->vocabulary.attributes[source],
                       .to = &reader->reading.growing->attributes[source],
                       .ids = sfit_allocate(count, sizeof *names.ids),
                       .hashes = sfit_allocate(count, sizeof *names.hashes)};
  bool whole = names.ids != NULL && names.hashes != NULL;
  if (whole) {
    sfit_threads_split(count, threads, find_names, &names);
    whole = add_new_names(&names) && append_rows(from, names.ids, threads, to);
  }
  free(names.ids);
  free(names.hashes);
  return whole;
}

static void make_rows(const sfit_sequence_queue *queue, sfit_reader *reader, run *runs,
                      size_t count) {
  cut_runs(queue, reader, runs, count);
  sfit_threads_run(count, expand_run, &(flushing){queue->tracks, runs});
  for (size_t r = 0; r < count; r++) {
    reader->failed |= runs[r].reader.failed;
    for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES && !reader->failed; s++) {
      reader->failed =
          runs[r].data.rows[s].count > 0 && !append_source(&runs[r], s, (int)count, reader);
    }
    if (reader->reading.growing != NULL) {
      sfit_dataset_free(&runs[r].data);
      sfit_vocabulary_free(&runs[r].vocabulary);
    }
    sfit_dataset_clear(&runs[r].data);
  }
}

void sfit_queue_flush(sfit_sequence_queue *queue, sfit_reader *reader) {
  if (queue->tracks == NULL) {
    return;
  }
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    reader->data->rows[s].count -= queue->rows[s];
  }
  const size_t worth = sfit_max(queue->rows[reader->source] / LEAST_ROWS, 1);
  if (queue->runs == NULL) {
    queue->runs = sfit_allocate((size_t)reader->reading.threads, sizeof *queue->runs);
    queue->run_count = queue->runs != NULL ? (size_t)reader->reading.threads : 0;
  }
  reader->failed |= queue->runs == NULL;
  if (!reader->failed) {
    make_rows(queue, reader, queue->runs, sfit_min(queue->run_count, worth));
  }
  sfit_buffer_free(&queue->ids);
  *queue = (sfit_sequence_queue){.runs = queue->runs, .run_count = queue->run_count};
}

void sfit_queue_free(sfit_sequence_queue *queue) {
  for (size_t r = 0; r < queue->run_count; r++) {
    sfit_row_maker_free(&queue->runs[r].maker);
    sfit_dataset_free(&queue->runs[r].data);
    free(queue->runs[r].tracks.tracks);
  }
  free(queue->runs);
  *queue = (sfit_sequence_queue){0};
}
