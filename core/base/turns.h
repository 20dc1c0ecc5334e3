// SPDX-License-Identifier: GPL-3.0-or-later
// Numbered pieces of work that any thread may take, each with a last step that is done in their
// order. So a thread that has run out of work can help another, and sums keep their bits.
//
//   while (sfit_turns_take(turns, &piece)) { work; sfit_turns_await; last step; sfit_turns_end; }
//
// A thread waits only for pieces that are being worked on, so one thread alone never waits.
#ifndef SFIT_CORE_BASE_TURNS_H
#define SFIT_CORE_BASE_TURNS_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct sfit_turns {
  atomic_size_t offered;
  atomic_size_t taken;
  atomic_size_t ended;
} sfit_turns;

// While no thread uses them. It leaves none on offer.
static inline void sfit_turns_reset(sfit_turns *turns) {
  turns->offered = turns->taken = turns->ended = 0;
}

// 0 withdraws those that are not taken yet.
static inline void sfit_turns_offer(sfit_turns *turns, size_t count) {
  turns->offered = count;
}

static inline size_t sfit_turns_left(const sfit_turns *turns) {
  const size_t taken = turns->taken;
  const size_t offered = turns->offered;
  return offered > taken ? offered - taken : 0;
}

static inline bool sfit_turns_take(sfit_turns *turns, size_t *piece) {
  *piece = turns->taken;
  while (*piece < turns->offered) {
    if (atomic_compare_exchange_weak(&turns->taken, piece, *piece + 1)) {
      return true;
    }
  }
  return false;
}

static inline void sfit_turns_await(const sfit_turns *turns, size_t piece) {
  while (turns->ended != piece) {
    sched_yield();
  }
}

static inline void sfit_turns_end(sfit_turns *turns) {
  turns->ended++;
}

#endif
