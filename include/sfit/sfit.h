// SPDX-License-Identifier: GPL-3.0-or-later
// libsfit: run experiments, fit and use models, and call a structure on your own scores.
//
// The library never prints or exits. A call that can fail returns a status and explains it in
// `error`, which may be null; a handle that it was to make is then null. Arguments are copied
// unless a comment says otherwise. Every function that frees takes null. Many threads may use a
// handle at once through calls that take it as const.
//
// A struct starts with its size, so that later versions can add fields. In one that you fill in,
// set `size` to its sizeof, and leave what you do not need 0.
#ifndef SFIT_SFIT_H
#define SFIT_SFIT_H

#include "choices.h"
#include "data.h"
#include "experiment.h"
#include "model.h"
#include "predict.h"
#include "space.h"

#endif
