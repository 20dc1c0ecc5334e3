// SPDX-License-Identifier: GPL-3.0-or-later
// OpenMP's runtime is not used: it hangs in a forked child, and exits if a thread cannot start.
#include "core/base/threads.h"

#include "core/base/machine.h"
#include "core/base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

// Waking a sleeping thread takes longer than most gaps between two jobs of a fit.
static const double poll_seconds = 200e-6;

// A number that one thread changes and another waits for.
typedef struct counter {
  atomic_size_t value;
  pthread_mutex_t lock;
  pthread_cond_t changed;
} counter;

typedef struct job {
  sfit_share_work *work; // null tells a helper to end
  void *context;
  size_t first; // it does the shares first, first + stride, ...
  size_t stride;
  size_t shares;
} job;

typedef struct helper {
  pthread_t thread;
  job job;
  counter given; // jobs so far
  counter done;
  struct helper *next;
} helper;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t helpers_key; // the calling thread's list of helpers
static bool has_key;
static _Thread_local bool working;

static void counter_raise(counter *c) {
  pthread_mutex_lock(&c->lock);
  atomic_fetch_add(&c->value, 1);
  pthread_cond_signal(&c->changed);
  pthread_mutex_unlock(&c->lock);
}

static void counter_await(counter *c, size_t value) {
  const double end = sfit_clock() + poll_seconds;
  while (atomic_load(&c->value) != value && sfit_clock() < end) {
    sched_yield();
  }
  pthread_mutex_lock(&c->lock);
  while (atomic_load(&c->value) != value) {
    pthread_cond_wait(&c->changed, &c->lock);
  }
  pthread_mutex_unlock(&c->lock);
}

static void do_job(const job *j) {
  for (size_t share = j->first; share < j->shares; share += j->stride) {
    j->work(j->context, share);
  }
}

static void *helper_main(void *argument) {
  helper *self = argument;
  working = true;
  for (size_t number = 1;; number++) {
    counter_await(&self->given, number);
    if (self->job.work == NULL) {
      return NULL;
    }
    do_job(&self->job);
    counter_raise(&self->done);
  }
}

static void free_helpers(helper *list) {
  while (list != NULL) {
    helper *next = list->next;
    free(list);
    list = next;
  }
}

static void end_helpers(void *list) {
  for (helper *h = list; h != NULL; h = h->next) {
    h->job.work = NULL;
    counter_raise(&h->given);
    pthread_join(h->thread, NULL);
  }
  free_helpers(list);
}

// A forked child has only the thread that called fork.
static void forget_helpers(void) {
  free_helpers(pthread_getspecific(helpers_key));
  pthread_setspecific(helpers_key, NULL);
}

static void create_key(void) {
  has_key = pthread_key_create(&helpers_key, end_helpers) == 0 &&
            pthread_atfork(NULL, NULL, forget_helpers) == 0;
}

// Null if the system refuses. Helpers take no signals, which are the host program's.
static helper *start_helper(void) {
  helper *h = sfit_allocate_aligned(1, sizeof *h);
  if (h == NULL) {
    return NULL;
  }
  const counter zero = {0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
  *h = (helper){.given = zero, .done = zero};
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = pthread_create(&h->thread, NULL, helper_main, h) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!started) {
    free(h);
  }
  return started ? h : NULL;
}

// Returns how many of the list's first helpers can be used: `wanted`, or fewer.
static size_t gather_helpers(size_t wanted, helper **list) {
  pthread_once(&once, create_key);
  if (!has_key) {
    return 0;
  }
  *list = pthread_getspecific(helpers_key);
  size_t count = 0;
  for (helper **link = list; count < wanted; link = &(*link)->next, count++) {
    if (*link == NULL && (*link = start_helper()) == NULL) {
      break;
    }
  }
  if (pthread_setspecific(helpers_key, *list) != 0) {
    end_helpers(*list);
    return 0;
  }
  return count;
}

void sfit_threads_run(size_t shares, sfit_share_work *work, void *context) {
  helper *list = NULL;
  const bool nested = working;
  const size_t helpers = shares > 1 && !nested ? gather_helpers(shares - 1, &list) : 0;
  helper *h = list;
  for (size_t i = 1; i <= helpers; i++, h = h->next) {
    h->job = (job){work, context, i, helpers + 1, shares};
    counter_raise(&h->given);
  }
  working = nested || helpers > 0;
  do_job(&(job){work, context, 0, helpers + 1, shares});
  working = nested;
  h = list;
  for (size_t i = 1; i <= helpers; i++, h = h->next) {
    counter_await(&h->done, atomic_load(&h->given.value));
  }
}

typedef struct ranges {
  size_t count;
  size_t shares;
  sfit_range_work *work;
  void *context;
  atomic_size_t dealt; // shares so far
} ranges;

static void do_range(void *context, size_t share) {
  const ranges *r = context;
  r->work(r->context, r->count * share / r->shares, r->count * (share + 1) / r->shares);
}

void sfit_threads_split(size_t count, int threads, sfit_range_work *work, void *context) {
  ranges r = {count, sfit_min(count, threads > 1 ? (size_t)threads : 1), work, context, 0};
  sfit_threads_run(r.shares, do_range, &r);
}

static void take_ranges(void *context, size_t thread) {
  (void)thread;
  ranges *r = context;
  for (size_t share = r->dealt++; share < r->shares; share = r->dealt++) {
    do_range(r, share);
  }
}

void sfit_threads_deal(size_t count, int threads, sfit_range_work *work, void *context) {
  enum { RANGES_PER_THREAD = 32 };
  const size_t used = sfit_min(count, threads > 1 ? (size_t)threads : 1);
  ranges r = {count, used > 1 ? sfit_min(count, used * RANGES_PER_THREAD) : used, work, context, 0};
  sfit_threads_run(used, take_ranges, &r);
}

typedef struct copying {
  char *to;
  const char *from;
} copying;

static void copy_range(void *context, size_t first, size_t end) {
  const copying *c = context;
  memcpy(c->to + first, c->from + first, end - first);
}

void *sfit_threads_copy(const void *bytes, size_t length, int threads) {
  char *copy = sfit_allocate_unset(length, 1);
  if (copy != NULL) {
    sfit_threads_split(length, sfit_threads_for(length / 8, threads), copy_range,
                       &(copying){copy, bytes});
  }
  return copy;
}
