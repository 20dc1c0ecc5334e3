// SPDX-License-Identifier: GPL-3.0-or-later
// Numbers as text, whatever locale the host program has set.
#ifndef SFIT_CORE_BASE_NUMBER_H
#define SFIT_CORE_BASE_NUMBER_H

#include "core/base/error.h"

#include <stdarg.h>
#include <stdbool.h>

// True if all of text[0..length) is one finite decimal number, which is then correctly rounded.
// Spaces, "nan", "inf", hexadecimal and overflow are refused.
bool sfit_number_parse(const char *text, size_t length, double *number);

// A short form of `number` that reads back exactly.
typedef struct sfit_number_text {
  char text[32];
} sfit_number_text;
sfit_number_text sfit_number_format(double number);

// snprintf and vsnprintf with a decimal point.
int sfit_format(char *text, size_t room, const char *pattern, ...) SFIT_PRINTF(3, 4);
int sfit_vformat(char *text, size_t room, const char *pattern, va_list arguments) SFIT_PRINTF(3, 0);

#endif
