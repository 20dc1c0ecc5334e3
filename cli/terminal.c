// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/terminal.h"

#include "core/base/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool line_is_open;
static sfit_names warned;

bool sfit_terminal_is_live(int descriptor) {
  const char *kind = getenv("TERM");
  return isatty(descriptor) && (kind == NULL || strcmp(kind, "dumb") != 0);
}

bool sfit_terminal_has_colour(int descriptor) {
  const char *refusal = getenv("NO_COLOR");
  return sfit_terminal_is_live(descriptor) && (refusal == NULL || refusal[0] == '\0');
}

void sfit_terminal_live(const char *text) {
  if (!line_is_open && text[0] == '\0') {
    return;
  }
  struct winsize window = {0};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1;
  // No character is wider in columns than in bytes. The cut must not fall inside one.
  size_t length = strnlen(text, known ? window.ws_col - 1U : 79);
  while (length > 0 && ((unsigned char)text[length] & 0xC0) == 0x80) {
    length--;
  }
  fprintf(stderr, "\r%.*s\033[K", (int)length, text);
  line_is_open = length > 0;
}

void sfit_terminal_say(const char *text) {
  sfit_terminal_live("");
  fputs(text, stderr);
}

void sfit_terminal_error(const char *message) {
  sfit_terminal_live("");
  fprintf(stderr, "%s\n", message);
}

static void say_warning(void *context, const char *message) {
  (void)context;
  const size_t known = warned.count;
  if (sfit_names_add(&warned, message, strlen(message)) < known) {
    return;
  }
  sfit_terminal_live("");
  fprintf(
      stderr, "%s %s\n",
      sfit_terminal_has_colour(STDERR_FILENO) ? "\033[33mwarning:\033[0m" : "warning:", message);
}

const sfit_warnings sfit_terminal_warnings = {.say = say_warning};
