// SPDX-License-Identifier: GPL-3.0-or-later
// The probabilities of spans, for a structure over sequences whose labels are span tags.
#ifndef SFIT_CORE_ORACLE_SPANS_H
#define SFIT_CORE_ORACLE_SPANS_H

#include "core/data/tags.h"
#include "core/oracle/oracle.h"

// The contract's `span_probabilities`. A structure without one costs a few log Z for each span.
// `tags` has an entry for each label.
sfit_status sfit_oracle_span_probabilities(const sfit_oracle *oracle, sfit_workspace *work,
                                           const sfit_example *example, const sfit_tag *tags,
                                           sfit_tagged_span *spans, size_t count);

#endif
