// SPDX-License-Identifier: GPL-3.0-or-later
// Work on several threads. Each calling thread keeps its own helper threads until it ends, and a
// forked child starts new ones. If a helper cannot be started, the other threads do its work, so
// these calls cannot fail and the results are the same. A call from inside one uses one thread.
#ifndef SFIT_CORE_BASE_THREADS_H
#define SFIT_CORE_BASE_THREADS_H

#include <stddef.h>

// Calls `work` for each share below `shares`, each on a thread of its own, and waits for them all.
// Share 0 runs on the calling thread. A share must not wait for another.
typedef void sfit_share_work(void *context, size_t share);
void sfit_threads_run(size_t shares, sfit_share_work *work, void *context);

// Cuts 0..count into one even range for each thread, and calls `work` for those that are not empty.
typedef void sfit_range_work(void *context, size_t first, size_t end);
void sfit_threads_split(size_t count, int threads, sfit_range_work *work, void *context);
// The same with many smaller ranges, each for whichever thread is free. That evens out uneven work
// and uneven cores.
void sfit_threads_deal(size_t count, int threads, sfit_range_work *work, void *context);

// How many of `threads` are worth waking for a loop of about so many short steps.
static inline int sfit_threads_for(size_t steps, int threads) {
  const size_t worth = steps >> 15;
  return threads <= 1 || worth <= 1 ? 1 : (size_t)threads < worth ? threads : (int)worth;
}

// A copy of the bytes, for the caller to free, or null. Most of the time goes to the first touch
// of each new page, which threads share.
void *sfit_threads_copy(const void *bytes, size_t length, int threads);

#endif
