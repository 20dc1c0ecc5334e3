// SPDX-License-Identifier: GPL-3.0-or-later
#include "tasks/writing.h"

enum { CONTEXT = 4 }; // the words on each side of a mistake

json_t *sfit_values_json(sfit_output output, json_t *(*value_json)(sfit_output, size_t value)) {
  json_t *list = json_array();
  for (size_t v = 0; v < sfit_dataset_variables(output.data, output.example); v++) {
    const int32_t value = output.values[v];
    sfit_json_append(&list,
                     value != SFIT_UNKNOWN ? value_json(output, (size_t)value) : json_null());
  }
  return list;
}

json_t *sfit_label_json(sfit_output output, size_t label) {
  return sfit_json_text(sfit_dataset_label(output.data, label));
}

json_t *sfit_candidate_json(sfit_output output, size_t item) {
  const uint32_t *names = output.data->candidates;
  return names != NULL
             ? sfit_label_json(output, names[sfit_output_record(output)->first_item + item])
             : json_integer((json_int_t)item + 1);
}

json_t *sfit_candidate_title(sfit_output output, size_t item) {
  return output.data->candidates != NULL ? sfit_candidate_json(output, item)
                                         : json_sprintf("candidate %zu", item + 1);
}

json_t *sfit_by_label_json(sfit_output output, const double *probabilities, size_t stride) {
  json_t *object = json_object();
  for (size_t label = 0; label < output.data->vocabulary->labels.count; label++) {
    sfit_json_put(&object, sfit_dataset_label(output.data, label),
                  sfit_json_number(probabilities[label * stride]));
  }
  return object;
}

json_t *sfit_by_candidate_json(sfit_output output, const double *marginals) {
  const sfit_task_type *task = output.data->vocabulary->task;
  json_t *list = json_array();
  for (size_t i = 0; i < sfit_output_record(output)->items; i++) {
    json_t *entry = json_object();
    sfit_json_put(&entry, "output", sfit_candidate_json(output, i));
    sfit_json_put(&entry, "probability", sfit_json_number(task->item_probability(marginals, i)));
    sfit_json_append(&list, entry);
  }
  return list;
}

json_t *sfit_mistake_json(json_t *gold, json_t *predicted, const char *label) {
  json_t *mistake = json_object();
  sfit_json_put(&mistake, "gold", gold);
  sfit_json_put(&mistake, "predicted", predicted);
  if (label != NULL) {
    sfit_json_put(&mistake, "label", sfit_json_text(label));
  }
  return mistake;
}

json_t *sfit_buffer_json(sfit_buffer *text) {
  json_t *json = text->failed ? NULL : sfit_json_text(sfit_buffer_text(text));
  sfit_buffer_free(text);
  return json;
}

static json_t *words_json(sfit_output found, const sfit_words *words, size_t first, size_t end) {
  sfit_buffer text = {0};
  for (size_t item = first; item < end && item < sfit_output_record(found)->items; item++) {
    sfit_buffer_add_text(&text, text.length > 0 ? " " : "");
    words->append(words->context, found.example, item, &text);
  }
  return sfit_buffer_json(&text);
}

json_t *sfit_item_mistake_json(json_t *gold, json_t *predicted, sfit_output found, size_t item,
                               const sfit_words *words) {
  const size_t next = item + 1;
  json_t *mistake = sfit_mistake_json(gold, predicted, NULL);
  sfit_json_put(&mistake, "position", json_integer((json_int_t)next));
  sfit_json_put(&mistake, "before",
                words_json(found, words, item > CONTEXT ? item - CONTEXT : 0, item));
  sfit_json_put(&mistake, "item", words_json(found, words, item, next));
  sfit_json_put(&mistake, "after", words_json(found, words, next, next + CONTEXT));
  return mistake;
}
