// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/report/gather.h"

#include "model/weights.h"

#include <math.h>
#include <string.h>

enum { LONGEST_TEXT = 400 }; // bytes

json_t *sfit_gather_put(sfit_gathering *self, json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) != 0) {
    self->failed = true;
    return NULL;
  }
  return value;
}

json_t *sfit_gather_append(sfit_gathering *self, json_t *array, json_t *value) {
  if (json_array_append_new(array, value) != 0) {
    self->failed = true;
    return NULL;
  }
  return value;
}

json_t *sfit_gather_number(double number) {
  return isfinite(number) ? json_real(number) : json_null();
}

json_t *sfit_gather_text(const char *text) {
  size_t length = strnlen(text, LONGEST_TEXT);
  while (length > 0 && ((unsigned char)text[length] & 0xC0) == 0x80) {
    length--;
  }
  // A plug-in's names, or a file's, need not be UTF-8.
  json_t *string = json_stringn(text, length);
  return string != NULL ? string : json_string("\xEF\xBF\xBD");
}

json_t *sfit_gather_buffer(sfit_buffer *text) {
  json_t *string = text->failed ? NULL : sfit_gather_text(sfit_buffer_text(text));
  sfit_buffer_free(text);
  return string;
}

json_t *sfit_gather_weight(const sfit_model *model, size_t weight, double value) {
  sfit_buffer feature = {0};
  sfit_buffer part = {0};
  sfit_weight_names(model, weight, &feature, &part);
  if (model->layout.blocks[sfit_layout_pair(&model->layout, weight).table].columns == 1 &&
      model->layout.block_count == 1) {
    sfit_buffer_clear(&part); // the only part, as of a choice, says nothing
  }
  return json_pack("{s:o, s:o, s:o}", "feature", sfit_gather_buffer(&feature), "part",
                   sfit_gather_buffer(&part), "weight", sfit_gather_number(value));
}

double sfit_gather_scale(const sfit_model *model, sfit_pair pair) {
  const double *scales =
      model->vocabulary.attributes[model->layout.blocks[pair.table].source].scales;
  return scales != NULL ? scales[pair.attribute] : 1;
}
