// SPDX-License-Identifier: GPL-3.0-or-later
// The one seam between machines. Each member of a team holds a share of the examples and makes the
// same calls here in the same order. A null team is one process alone.
#ifndef SFIT_CORE_BASE_TEAM_H
#define SFIT_CORE_BASE_TEAM_H

#include "core/base/buffer.h"

typedef struct sfit_team {
  size_t rank;
  size_t size;
  void *context;
  // Replaces each number by its sum over the team, with the same bits on every member.
  void (*sum)(void *context, double *numbers, size_t count);
  // Joins the members' bytes in rank order. `lengths` is [size].
  void (*join)(void *context, const void *mine, void *all, const size_t *lengths);
} sfit_team;

static inline size_t sfit_team_size(const sfit_team *team) {
  return team != NULL ? team->size : 1;
}

static inline size_t sfit_team_rank(const sfit_team *team) {
  return team != NULL ? team->rank : 0;
}

void sfit_team_sum(const sfit_team *team, double *numbers, size_t count);

// Replaces the buffer by all members' buffers, joined in rank order.
sfit_status sfit_team_join(const sfit_team *team, sfit_buffer *buffer, sfit_error *error);

// Gives every member the status and message of the first that failed. Call it after any work that
// can fail on one member alone and before the next sum or join, or the others wait for ever.
sfit_status sfit_team_share_status(const sfit_team *team, sfit_status status, sfit_error *error);

// The same, inline so that static analysis sees that a member's own failure stays one.
static inline sfit_status sfit_team_agree(const sfit_team *team, sfit_status status,
                                          sfit_error *error) {
  const sfit_status shared = sfit_team_share_status(team, status, error);
  return shared != SFIT_OK ? shared : status;
}

// Agrees on whether every member got the memory that it asked for.
static inline sfit_status sfit_team_allocated(const sfit_team *team, bool allocated,
                                              sfit_error *error) {
  return sfit_team_agree(team, allocated ? SFIT_OK : SFIT_OUT_OF_MEMORY(error), error);
}

#endif
