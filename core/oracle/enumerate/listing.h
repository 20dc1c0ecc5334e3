// SPDX-License-Identifier: GPL-3.0-or-later
// Streams a structure's outputs with their parts, a block at a time. They depend on the number of
// items alone, so examples of one size share a walk.
#ifndef SFIT_CORE_ORACLE_ENUMERATE_LISTING_H
#define SFIT_CORE_ORACLE_ENUMERATE_LISTING_H

#include "core/oracle/oracle.h"

enum {
  SFIT_MAX_ENUMERATED = 1 << 24, // outputs of one example
  SFIT_BLOCK_OUTPUTS = 128,
};

// Parts of constant tables are listed apart, since a batch shares their scores and marginals.
typedef enum sfit_part_kind { SFIT_PART_SHARED, SFIT_PART_OWN, SFIT_PART_KINDS } sfit_part_kind;

static inline sfit_part_kind sfit_part_kind_of(const sfit_table *table) {
  return table->source == SFIT_SOURCE_CONSTANT ? SFIT_PART_SHARED : SFIT_PART_OWN;
}

// Output i has the parts cells[starts[i]] up to cells[starts[i + 1]]. A cell is a place in the
// tables of one kind, laid end to end.
typedef struct sfit_part_lists {
  size_t *starts;
  uint32_t *cells;
} sfit_part_lists;

typedef struct sfit_output_block {
  size_t count;     // at most SFIT_BLOCK_OUTPUTS
  int32_t *outputs; // [count][variables]
  sfit_part_lists parts[SFIT_PART_KINDS];
} sfit_output_block;

typedef void sfit_block_reader(void *reader, const sfit_output_block *block);

// Hands over every output of an example of that many items, allowed or not. Refuses too many.
sfit_status sfit_listing_walk(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *sizes, sfit_block_reader *read, void *reader);

// Refuses a space that is too large at `max_items`, and sets oracle->listing if the outputs of one
// item are few enough to keep.
sfit_status sfit_listing_start(sfit_oracle *oracle, size_t max_items, sfit_error *error);
void sfit_listing_free(struct sfit_listing *listing);

#endif
