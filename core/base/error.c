// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/error.h"

#include "core/base/number.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

// Turns control characters and broken UTF-8, a character cut off at the end included, into '?'.
static void make_printable(char *text) {
  while (*text != '\0') {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    if (bytes < 1 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
      *text = *text == '\t' || *text == '\n' ? ' ' : '?';
      text++;
    } else {
      text += bytes;
    }
  }
}

SFIT_PRINTF(2, 0)
static sfit_error compose(sfit_place place, const char *pattern, va_list arguments) {
  sfit_error composed = {{0}};
  char *text = composed.message;
  const size_t room = sizeof composed.message;
  if (place.file != NULL && place.line == 0) {
    snprintf(text, room, "%.500s: ", place.file);
  } else if (place.file != NULL && place.column == 0) {
    snprintf(text, room, "%.500s:%zu: ", place.file, place.line);
  } else if (place.file != NULL) {
    snprintf(text, room, "%.500s:%zu:%zu: ", place.file, place.line, place.column);
  }
  const size_t used = strlen(text);
  sfit_vformat(text + used, room - used, pattern, arguments);
  make_printable(text);
  return composed;
}

void sfit_error_write(sfit_error *error, sfit_place place, const char *pattern, ...) {
  if (error == NULL) {
    return;
  }
  va_list arguments;
  va_start(arguments, pattern);
  *error = compose(place, pattern, arguments);
  va_end(arguments);
}

void sfit_warn(const sfit_warnings *warnings, sfit_place place, const char *pattern, ...) {
  if (warnings == NULL || warnings->say == NULL) {
    return;
  }
  va_list arguments;
  va_start(arguments, pattern);
  const sfit_error warning = compose(place, pattern, arguments);
  va_end(arguments);
  warnings->say(warnings->context, warning.message);
}
