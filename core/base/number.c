// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/number.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t plain_locale;

static void open_plain_locale(void) {
  plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

// Switches this thread alone to the C locale, and returns the one to go back to.
static locale_t enter_plain_locale(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_plain_locale);
  return uselocale(plain_locale);
}

// Up to 15 digits and a power of ten are both exact doubles, so their quotient is correctly
// rounded. Nearly every number in a data file is of this kind.
static bool parse_short(const char *text, size_t length, double *number) {
  static const double tens[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const bool negative = text[0] == '-';
  int64_t whole = 0;
  size_t digits = 0;
  size_t point = length;
  for (size_t i = negative; i < length; i++) {
    if (text[i] >= '0' && text[i] <= '9' && digits < 15) {
      whole = whole * 10 + (text[i] - '0');
      digits++;
    } else if (text[i] == '.' && point == length) {
      point = i;
    } else {
      return false;
    }
  }
  const double size = point == length ? (double)whole : (double)whole / tens[length - point - 1];
  *number = negative ? -size : size;
  return digits > 0;
}

bool sfit_number_parse(const char *text, size_t length, double *number) {
  char copy[1100]; // room for every digit of any double
  if (length == 0 || length >= sizeof copy) {
    return false;
  }
  if (parse_short(text, length, number)) {
    return true;
  }
  memcpy(copy, text, length);
  copy[length] = '\0';
  if (strspn(copy, "0123456789+-.eE") != length) {
    return false;
  }
  char *end = NULL;
  const locale_t previous = enter_plain_locale();
  *number = strtod(copy, &end);
  uselocale(previous);
  return end == copy + length && isfinite(*number);
}

sfit_number_text sfit_number_format(double number) {
  sfit_number_text result;
  for (int digits = 15; digits <= 17; digits++) {
    double back = 0;
    sfit_format(result.text, sizeof result.text, "%.*g", digits, number);
    if (sfit_number_parse(result.text, strlen(result.text), &back) && back == number) {
      break;
    }
  }
  return result;
}

int sfit_vformat(char *text, size_t room, const char *pattern, va_list arguments) {
  const locale_t previous = enter_plain_locale();
  const int length = vsnprintf(text, room, pattern, arguments);
  uselocale(previous);
  return length;
}

int sfit_format(char *text, size_t room, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const int length = sfit_vformat(text, room, pattern, arguments);
  va_end(arguments);
  return length;
}
