// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/team.h"

#include "core/base/memory.h"

void sfit_team_sum(const sfit_team *team, double *numbers, size_t count) {
  if (sfit_team_size(team) > 1 && count > 0) {
    team->sum(team->context, numbers, count);
  }
}

static double total(const sfit_team *team, double number) {
  sfit_team_sum(team, &number, 1);
  return number;
}

// Works by sums alone, which need no memory, since the failure may be that none is left.
sfit_status sfit_team_share_status(const sfit_team *team, sfit_status status, sfit_error *error) {
  if (sfit_team_size(team) == 1 || total(team, status != SFIT_OK) == 0) {
    return status;
  }
  size_t first = 0;
  while (total(team, first == team->rank && status != SFIT_OK) == 0) {
    first++;
  }
  double message[sizeof error->message] = {0};
  for (size_t i = 0; first == team->rank && error != NULL && error->message[i] != '\0'; i++) {
    message[i] = error->message[i];
  }
  sfit_team_sum(team, message, SFIT_COUNT_OF(message));
  for (size_t i = 0; error != NULL && i < SFIT_COUNT_OF(message); i++) {
    error->message[i] = (char)message[i];
  }
  return (sfit_status)total(team, first == team->rank ? status : 0);
}

static sfit_status join_into(const sfit_team *team, const sfit_buffer *mine, double *sums,
                             size_t *lengths, sfit_buffer *all, sfit_error *error) {
  const bool ready = sums != NULL && lengths != NULL && !mine->failed;
  SFIT_TRY(sfit_team_allocated(team, ready, error));
  sums[team->rank] = (double)mine->length;
  sfit_team_sum(team, sums, team->size);
  size_t length = 0;
  for (size_t r = 0; r < team->size; r++) {
    lengths[r] = (size_t)sums[r];
    length += lengths[r];
  }
  sfit_buffer_extend(all, length);
  SFIT_TRY(sfit_team_agree(team, sfit_buffer_status(all, error), error));
  team->join(team->context, sfit_buffer_text(mine), all->bytes, lengths);
  return SFIT_OK;
}

sfit_status sfit_team_join(const sfit_team *team, sfit_buffer *buffer, sfit_error *error) {
  if (sfit_team_size(team) == 1) {
    return sfit_buffer_status(buffer, error);
  }
  double *sums = sfit_allocate(team->size, sizeof *sums);
  size_t *lengths = sfit_allocate(team->size, sizeof *lengths);
  sfit_buffer all = {0};
  const sfit_status status = join_into(team, buffer, sums, lengths, &all, error);
  sfit_buffer_free(buffer);
  *buffer = all;
  free(sums);
  free(lengths);
  return status;
}
