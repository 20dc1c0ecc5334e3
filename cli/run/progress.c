// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/run/progress.h"

#include "cli/terminal.h"
#include "core/base/number.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static atomic_long interrupted_at; // in seconds from 1; 0 until then

// A second Ctrl-C ends the program at once, which loses no more than kill -9 does. One that follows
// closely is the same request: `timeout` and launchers signal both a process and its group.
static void on_signal(int number) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long first = 0;
  if (!atomic_compare_exchange_strong(&interrupted_at, &first, now.tv_sec + 1) &&
      number == SIGINT && now.tv_sec > first) {
    _exit(130);
  }
}

void sfit_catch_interrupts(void) {
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
  sigemptyset(&action.sa_mask);
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
}

bool sfit_was_interrupted(void *unused) {
  (void)unused;
  return atomic_load(&interrupted_at) != 0;
}

void sfit_display_begin(void *context, size_t number, size_t count, const char *title) {
  sfit_display *display = context;
  sfit_error printable; // a message is one line without control characters
  sfit_error_write(&printable, (sfit_place){0}, "[%zu/%zu] %.150s: ", number, count, title);
  display->live = sfit_terminal_is_live(STDERR_FILENO);
  display->several = count > 1;
  display->shown_at = display->several && !display->live ? 0 : -HUGE_VAL;
  sfit_format(display->prefix, sizeof display->prefix, "%s",
              display->several ? printable.message : "");
}

// A log gets a line when a fit ends, and meanwhile ever more rarely, down to one a minute.
bool sfit_display_observe(void *context, const sfit_progress *progress) {
  sfit_display *display = context;
  const double pause = display->live ? 0.1 : fmin(60, fmax(1, progress->seconds / 10));
  const bool ended = progress->stop != SFIT_STOP_NONE && !display->live;
  if (!display->silent && (ended || progress->seconds - display->shown_at >= pause)) {
    char line[400];
    sfit_format(line, sizeof line, "%siteration %zu, objective %.10g, gradient %.3g, %.1f s%s",
                display->prefix, progress->iteration, progress->objective, progress->gradient_norm,
                progress->seconds, display->live ? "" : "\n");
    (display->live ? sfit_terminal_live : sfit_terminal_say)(line);
    display->shown_at = progress->seconds;
  }
  return sfit_was_interrupted(NULL);
}
