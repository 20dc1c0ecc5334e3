// SPDX-License-Identifier: GPL-3.0-or-later
// Standard error: warnings, errors, and a line of progress that they do not run into.
#ifndef SFIT_CLI_TERMINAL_H
#define SFIT_CLI_TERMINAL_H

#include "core/base/error.h"

#include <stdbool.h>

// Whether that descriptor is a terminal that can redraw a line; and whether colour is welcome too.
bool sfit_terminal_is_live(int descriptor);
bool sfit_terminal_has_colour(int descriptor);

// Replaces the live line, cut to the terminal's width. An empty text removes it.
void sfit_terminal_live(const char *text);
void sfit_terminal_say(const char *text);
void sfit_terminal_error(const char *message);

// Says each warning once, however many folds raise it.
extern const sfit_warnings sfit_terminal_warnings;

#endif
