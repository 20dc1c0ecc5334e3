// SPDX-License-Identifier: GPL-3.0-or-later
// Everything under configs/ runs as it is.
#include "tests/support/support.h"

#include <glob.h>
#include <jansson.h>

#define CONFIGS SFIT_SOURCE_DIR "/configs/"
