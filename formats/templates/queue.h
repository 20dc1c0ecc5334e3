// SPDX-License-Identifier: GPL-3.0-or-later
// Sequences that wait to have their rows made on several threads. The rows, and the numbers of new
// attributes, come out as they do on one. Failed allocations set the reader's `failed`.
#ifndef SFIT_FORMATS_TEMPLATES_QUEUE_H
#define SFIT_FORMATS_TEMPLATES_QUEUE_H

#include "formats/reader.h"
#include "formats/templates/tracks.h"

// Zero-initialise to start.
typedef struct sfit_sequence_queue {
  const sfit_tracks *tracks; // whose dictionaries the ids are from
  sfit_buffer ids;           // for each sequence its number of items, then each track's ids
  size_t rows[SFIT_SOURCES]; // that the data set counts already, but does not hold yet
  // For a model's input, which comes in pieces, each thread's memo lasts from one to the next.
  struct sfit_queue_run *runs; // [run_count]
  size_t run_count;
} sfit_sequence_queue;

// Takes in the closed sequence of `tracks`, whose attributes must all be indicators.
void sfit_queue_add(sfit_sequence_queue *queue, const sfit_tracks *tracks, sfit_reader *reader);
// Makes the rows of all, and leaves the queue empty.
void sfit_queue_flush(sfit_sequence_queue *queue, sfit_reader *reader);
// Drops the memos, which must not outlast the dictionaries of the tracks.
void sfit_queue_free(sfit_sequence_queue *queue);

#endif
