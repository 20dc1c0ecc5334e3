// SPDX-License-Identifier: GPL-3.0-or-later
// Where the fields of a CoNLL-U line stand: in the standard order, or as CoNLL-U Plus lists them.
#ifndef SFIT_FORMATS_ITEMS_CONLLU_FIELDS_H
#define SFIT_FORMATS_ITEMS_CONLLU_FIELDS_H

#include "formats/format.h"

// The numbers by which templates know the fields, wherever they stand. Those that the training file
// adds follow, in its order; their names are the list `extras`, which may be null.
enum {
  SFIT_FIELD_ID,
  SFIT_FIELD_FORM,
  SFIT_FIELD_LEMMA,
  SFIT_FIELD_UPOS,
  SFIT_FIELD_XPOS,
  SFIT_FIELD_FEATS,
  SFIT_FIELD_HEAD,
  SFIT_FIELD_DEPREL,
  SFIT_FIELD_DEPS,
  SFIT_FIELD_MISC,
  SFIT_STANDARD_FIELDS,
  SFIT_MAX_FIELDS = 100,
};

typedef struct sfit_conllu_layout {
  size_t count;                   // of a line's fields
  size_t places[SFIT_MAX_FIELDS]; // by number; SFIT_NONE for a field that the file lacks
} sfit_conllu_layout;

const char *sfit_conllu_field_name(const sfit_value *extras, size_t field);
// Without regard to case; SFIT_NONE if there is none.
size_t sfit_conllu_field(const sfit_value *extras, sfit_span name);
// Whether `_` there means that the annotation is not available, rather than that there is none.
bool sfit_conllu_can_be_unavailable(size_t field);

void sfit_conllu_standard_layout(sfit_conllu_layout *layout);
// The names in a `# global.columns` comment; null text for any other line.
sfit_span sfit_conllu_column_names(sfit_span line);
// With `grow`, names that are new are appended to `extras`; else their fields are passed over.
sfit_status sfit_conllu_read_layout(sfit_span names, sfit_value *extras, bool grow,
                                    sfit_place place, sfit_conllu_layout *layout,
                                    sfit_error *error);

// Returns the number of cells, and stores the first SFIT_MAX_FIELDS.
size_t sfit_conllu_split(sfit_span line, sfit_span *cells);

#endif
