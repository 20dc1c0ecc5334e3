// SPDX-License-Identifier: GPL-3.0-or-later
// Copies the library's results in bulk.
#include "native.h"

// Where an answer keeps each field, and its length in bytes. Returns false for an unknown name.
static bool find_field(const sfit_answer *answer, const char *name, const void **start,
                       size_t *bytes) {
  const size_t output = answer->variables * sizeof(int32_t);
  const struct {
    const char *name;
    const void *start;
    size_t bytes;
  } fields[] = {
      {"output", answer->output, output},
      {"variables", &answer->variables, sizeof(size_t)},
      {"values", &answer->values, sizeof(size_t)},
      {"marginals", answer->marginals, answer->variables * answer->values * sizeof(double)},
      {"probability", &answer->probability, sizeof(double)},
      {"log_z", &answer->log_z, sizeof(double)},
      {"entropy", &answer->entropy, sizeof(double)},
      {"loss", &answer->loss, sizeof(double)},
      {"top_count", &answer->top_count, sizeof(size_t)},
      {"top", answer->top, answer->top_count * output},
      {"top_probabilities", answer->top_probabilities, answer->top_count * sizeof(double)},
      {"samples", answer->samples, answer->sample_count * output},
      {"span_count", answer->spans != NULL ? &answer->span_count : NULL, sizeof(size_t)},
      {"spans", answer->spans, answer->span_count * sizeof *answer->spans},
  };
  for (size_t f = 0; f < sizeof fields / sizeof *fields; f++) {
    if (strcmp(name, fields[f].name) == 0) {
      *start = fields[f].start;
      *bytes = *start != NULL ? fields[f].bytes : 0;
      return true;
    }
  }
  return false;
}

PyObject *sfit_python_gather(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const sfit_answers *answers = NULL;
  const char *name = NULL;
  if (!PyArg_ParseTuple(arguments, "O&s", sfit_python_address, &answers, &name)) {
    return NULL;
  }
  const void *start = NULL;
  size_t bytes = 0;
  size_t total = 0;
  size_t count = 0;
  for (; sfit_answers_at(answers, count) != NULL; count++, total += bytes) {
    if (!find_field(sfit_answers_at(answers, count), name, &start, &bytes)) {
      return PyErr_Format(PyExc_KeyError, "an answer has no field '%s'", name);
    }
  }
  PyObject *joined = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)total);
  for (size_t e = 0, used = 0; joined != NULL && e < count; e++, used += bytes) {
    find_field(sfit_answers_at(answers, e), name, &start, &bytes);
    if (bytes > 0) {
      memcpy(PyByteArray_AsString(joined) + used, start, bytes);
    }
  }
  return joined;
}

PyObject *sfit_python_texts(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *const *texts = NULL;
  Py_ssize_t count = 0;
  if (!PyArg_ParseTuple(arguments, "O&n", sfit_python_address, &texts, &count)) {
    return NULL;
  }
  PyObject *list = PyList_New(count);
  for (Py_ssize_t i = 0; list != NULL && i < count; i++) {
    PyObject *text = PyUnicode_FromString(texts[i]);
    if (text == NULL || PyList_SetItem(list, i, text) < 0) {
      Py_CLEAR(list);
    }
  }
  return list;
}
