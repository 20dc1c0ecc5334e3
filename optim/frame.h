// SPDX-License-Identifier: GPL-3.0-or-later
// The coordinates in which GSL's own minimizers run: x = anchor + F z, with F the preconditioner,
// so that they too cope with columns of any scale. Their state cannot be stored, so the loop moves
// the anchor now and then, and a checkpoint goes back to the last one.
#ifndef SFIT_OPTIM_FRAME_H
#define SFIT_OPTIM_FRAME_H

#include "optim/search.h"

typedef struct sfit_frame {
  sfit_search *search;
  double *anchor;  // owns the vectors below too
  double *reached; // by the last finished iteration
  // The last point evaluated. GSL asks for the value and then the gradient at the same one.
  bool cached;
  double value;
  double *z;
  double *x;
  double *gradient; // in x
} sfit_frame;

bool sfit_frame_create(sfit_search *search, sfit_frame *frame);
void sfit_frame_free(sfit_frame *frame);

// The function of z, for GSL.
gsl_multimin_function_fdf sfit_frame_function(sfit_frame *frame);

// Makes z the last point evaluated.
void sfit_frame_visit(sfit_frame *frame, const gsl_vector *z);

#endif
