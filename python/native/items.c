// SPDX-License-Identifier: GPL-3.0-or-later
// Turns sequences of feature dicts, as sklearn-crfsuite takes them, into examples.
#include "native.h"

enum { MAX_DEPTH = 32 }; // of nested dicts and lists; it also stops one that contains itself

typedef struct text {
  char *bytes;
  size_t length;
  size_t capacity;
} text;

// The attributes of one item.
typedef struct row {
  text path;  // the keys that lead to the value being read, joined by colons
  text names; // each followed by a NUL
  size_t count;
  size_t capacity;
  double *values;        // [capacity]
  const char **pointers; // [capacity]: into `names`, once they are complete
  int depth;
  PyObject *vector_lengths; // borrowed: a dict from a path, in bytes, to the length first met there
  bool keeps_zeros;         // as training must, where an attribute that is 0 still gets a weight
} row;

// Unless it says otherwise, each function returns false with an exception set.

static bool refuse(const char *message) {
  PyErr_SetString(PyExc_ValueError, message);
  return false;
}

static bool succeeded(sfit_status status, const sfit_error *error) {
  if (status == SFIT_NO_MEMORY) {
    PyErr_NoMemory();
  } else if (status != SFIT_OK) {
    PyErr_Format(PyExc_ValueError, "%s", error->message);
  }
  return status == SFIT_OK;
}

static bool resize(void *array, size_t bytes) {
  void *moved = PyMem_Realloc(*(void **)array, bytes);
  if (moved == NULL) {
    PyErr_NoMemory();
    return false;
  }
  *(void **)array = moved;
  return true;
}

static inline bool append(text *to, const char *bytes, size_t length) {
  if (to->length + length >= to->capacity) {
    const size_t capacity = 2 * (to->length + length) + 64;
    if (!resize(&to->bytes, capacity)) {
      return false;
    }
    to->capacity = capacity;
  }
  memcpy(to->bytes + to->length, bytes, length);
  to->length += length;
  return true;
}

// Ends the name that was last appended to `names`.
static inline bool end_attribute(row *self, double value) {
  if (self->count == self->capacity) {
    const size_t capacity = 2 * self->count + 32;
    if (!resize(&self->values, capacity * sizeof *self->values) ||
        !resize(&self->pointers, capacity * sizeof *self->pointers)) {
      return false;
    }
    self->capacity = capacity;
  }
  self->values[self->count++] = value;
  return append(&self->names, "", 1);
}

// Adds the attribute that the path names.
static bool add_attribute(row *self, double value) {
  return append(&self->names, self->path.bytes, self->path.length) && end_attribute(self, value);
}

static inline bool append_string(text *to, PyObject *string) {
  Py_ssize_t length = 0;
  const char *bytes = PyUnicode_AsUTF8AndSize(string, &length);
  return bytes != NULL && append(to, bytes, (size_t)length);
}

// Whether an entry of an item's own dict is of the usual kind, which needs no path.
static bool is_plain(PyObject *key, PyObject *value) {
  return PyUnicode_CheckExact(key) &&
         (PyUnicode_CheckExact(value) || PyBool_Check(value) || PyFloat_CheckExact(value));
}

static bool add_plain(row *self, PyObject *key, PyObject *value) {
  if (PyUnicode_CheckExact(value)) {
    return append_string(&self->names, key) && append(&self->names, ":", 1) &&
           append_string(&self->names, value) && end_attribute(self, 1);
  }
  const double number = PyBool_Check(value) ? Py_IsTrue(value) : PyFloat_AsDouble(value);
  return (number == 0 && !self->keeps_zeros) ||
         (append_string(&self->names, key) && end_attribute(self, number));
}

// ---- The path ----

static bool is_name(PyObject *object) {
  return PyUnicode_CheckExact(object) || PyUnicode_Check(object) || PyBytes_Check(object);
}

static bool extend_path(row *self, const char *bytes, size_t length) {
  return (self->depth <= 1 || append(&self->path, ":", 1)) && append(&self->path, bytes, length);
}

static bool extend_by_name(row *self, PyObject *name) {
  if (!is_name(name)) {
    PyErr_Format(PyExc_TypeError, "a feature's name must be a string, not %.80R", name);
    return false;
  }
  Py_ssize_t length = 0;
  char *bytes = NULL;
  if (PyUnicode_CheckExact(name) || PyUnicode_Check(name)) {
    bytes = (char *)PyUnicode_AsUTF8AndSize(name, &length);
  } else {
    PyBytes_AsStringAndSize(name, &bytes, &length);
  }
  return bytes != NULL && extend_path(self, bytes, (size_t)length);
}

static bool extend_by_position(row *self, size_t position) {
  char digits[24];
  size_t first = sizeof digits;
  do {
    digits[--first] = (char)('0' + position % 10);
    position /= 10;
  } while (position > 0);
  return extend_path(self, digits + first, sizeof digits - first);
}

// ---- Values ----
// After a failure the path stays as it was then, for the message.
// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it

static bool add_value(row *self, PyObject *value);
static bool is_collection(PyObject *value);

static bool add_number(row *self, PyObject *number) {
  const double value = PyFloat_AsDouble(number);
  if (value == -1 && PyErr_Occurred()) {
    if (PyErr_ExceptionMatches(PyExc_TypeError)) {
      PyErr_Clear();
      PyErr_Format(PyExc_TypeError, "a value is a string, number, list, dict or array, not %.80R",
                   number);
    }
    return false;
  }
  return add_attribute(self, value);
}

static bool add_dict(row *self, PyObject *dict) {
  const size_t start = self->path.length;
  PyObject *key = NULL;
  PyObject *value = NULL;
  for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);) {
    Py_INCREF(key); // since reading a value can run code that changes the dict
    Py_INCREF(value);
    const bool added = self->depth == 1 && is_plain(key, value)
                           ? add_plain(self, key, value)
                           : extend_by_name(self, key) && add_value(self, value);
    Py_DECREF(key);
    Py_DECREF(value);
    if (!added) {
      return false;
    }
    self->path.length = start;
  }
  return true;
}

// Any other mapping, such as a row of a data frame.
static bool add_mapping(row *self, PyObject *mapping) {
  PyObject *dict = PyObject_CallFunctionObjArgs((PyObject *)&PyDict_Type, mapping, NULL);
  const bool added = dict != NULL && add_dict(self, dict);
  Py_XDECREF(dict);
  return added;
}

// A vector of another length comes from another encoder, and its positions mean something else.
static bool check_vector_length(row *self, size_t length) {
  PyObject *path = PyBytes_FromStringAndSize(self->path.bytes, (Py_ssize_t)self->path.length);
  PyObject *known = path != NULL ? PyDict_GetItemWithError(self->vector_lengths, path) : NULL;
  if (known == NULL && !PyErr_Occurred()) {
    PyObject *number = PyLong_FromSize_t(length);
    if (number != NULL) {
      PyDict_SetItem(self->vector_lengths, path, number);
      Py_DECREF(number);
    }
  } else if (known != NULL && PyLong_AsSize_t(known) != length) {
    PyErr_Format(PyExc_ValueError,
                 "this vector has %zu numbers, and the first such one had %S; give them one length",
                 length, known);
  }
  Py_XDECREF(path);
  return !PyErr_Occurred();
}

// A string is an attribute. In a vector, anything else is a value that its position names.
static bool add_elements(row *self, PyObject *iterable, bool vector) {
  const size_t start = self->path.length;
  PyObject *iterator = PyObject_GetIter(iterable);
  PyObject *element = NULL;
  bool added = iterator != NULL;
  size_t numbers = 0;
  for (size_t i = 0; added && (element = PyIter_Next(iterator)) != NULL; i++) {
    numbers += vector && !is_name(element) && !is_collection(element);
    added = vector && !is_name(element) ? extend_by_position(self, i) && add_value(self, element)
                                        : extend_by_name(self, element) && add_attribute(self, 1);
    Py_DECREF(element);
    added = added && (i % 4096 != 4095 || PyErr_CheckSignals() == 0);
    self->path.length = added ? start : self->path.length;
  }
  Py_XDECREF(iterator);
  return added && !PyErr_Occurred() && (numbers == 0 || check_vector_length(self, numbers));
}

static bool is_float_vector(const Py_buffer *view) {
  return view->ndim == 1 && view->format != NULL &&
         (strcmp(view->format, "d") == 0 || strcmp(view->format, "f") == 0);
}

static bool add_float_vector(row *self, const Py_buffer *view) {
  const size_t start = self->path.length;
  const Py_ssize_t stride = view->strides != NULL ? view->strides[0] : view->itemsize;
  for (Py_ssize_t i = 0; i < view->shape[0]; i++) {
    union {
      float narrow;
      double wide;
    } cell;
    const bool wide = view->format[0] == 'd';
    memcpy(&cell, (const char *)view->buf + i * stride, wide ? sizeof(double) : sizeof(float));
    if (!extend_by_position(self, (size_t)i) ||
        !add_attribute(self, wide ? cell.wide : cell.narrow)) {
      return false;
    }
    self->path.length = start;
  }
  return view->shape[0] == 0 || check_vector_length(self, (size_t)view->shape[0]);
}

// Vectors of floats are read in place, and other arrays element by element.
static bool add_array(row *self, PyObject *array) {
  Py_buffer view;
  if (!PyObject_CheckBuffer(array) || PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO) < 0) {
    PyErr_Clear();
    return add_elements(self, array, true);
  }
  const bool added =
      is_float_vector(&view) ? add_float_vector(self, &view) : add_elements(self, array, true);
  PyBuffer_Release(&view);
  return added;
}

static bool add_collection(row *self, PyObject *collection) {
  if (PyDict_Check(collection)) {
    return add_dict(self, collection);
  }
  if (PyList_Check(collection) || PyTuple_Check(collection)) {
    // An item that is a list of numbers could as well be meant as the numbers of its features.
    return add_elements(self, collection, self->depth > 1);
  }
  if (PyObject_HasAttrString(collection, "keys")) {
    return add_mapping(self, collection);
  }
  return PySequence_Check(collection) ? add_array(self, collection)
                                      : add_elements(self, collection, false);
}

// Sets no exception. An array of no dimensions has no length, and is a number.
static bool is_collection(PyObject *value) {
  if (PyFloat_CheckExact(value) || PyLong_Check(value) || Py_IsNone(value)) {
    return false;
  }
  const bool sized = PyObject_Size(value) >= 0;
  PyErr_Clear();
  return sized;
}

static bool add_value(row *self, PyObject *value) {
  if (self->depth == MAX_DEPTH) {
    return refuse("the features are nested too deeply");
  }
  self->depth++;
  const bool added = is_name(value)         ? extend_by_name(self, value) && add_attribute(self, 1)
                     : is_collection(value) ? add_collection(self, value)
                                            : add_number(self, value);
  self->depth--;
  return added;
}

// NOLINTEND(misc-no-recursion)

// ---- Examples ----

static bool add_item(row *self, PyObject *item, sfit_data *data) {
  self->path.length = self->names.length = self->count = 0;
  self->depth = 1;
  if (is_name(item) || !(PyDict_Check(item) || is_collection(item) || PyIter_Check(item))) {
    PyErr_Format(PyExc_TypeError,
                 "an item is a dict, a list of strings or an array, not %.80R; give a list of "
                 "sequences, each a list of items",
                 item);
    return false;
  }
  if (!add_collection(self, item)) {
    return false;
  }
  size_t used = 0;
  for (size_t a = 0; a < self->count; a++) {
    self->pointers[a] = self->names.bytes + used;
    used += strlen(self->pointers[a]) + 1;
  }
  if (used != self->names.length) {
    return refuse("a string holds a NUL character; remove it");
  }
  sfit_error error;
  return succeeded(
      sfit_data_add_row(data, SFIT_SOURCE_ITEM, self->pointers, self->values, self->count, &error),
      &error);
}

// `outputs` is None, or bytes that hold an int32_t for each item.
static bool end_sequence(sfit_data *data, size_t items, PyObject *outputs, double weight) {
  char *bytes = NULL;
  Py_ssize_t length = 0;
  if (!Py_IsNone(outputs) && PyBytes_AsStringAndSize(outputs, &bytes, &length) < 0) {
    return false;
  }
  if (bytes != NULL && (size_t)length != items * sizeof(int32_t)) {
    PyErr_Format(PyExc_ValueError, "it has %zu items and %zu labels; give one label for each item",
                 items, (size_t)length / sizeof(int32_t));
    return false;
  }
  sfit_error error;
  return items == 0 ||
         succeeded(sfit_data_end_example(data, items, (void *)bytes, weight, &error), &error);
}

// Sets the exception's attribute `sfit_place`, to the item's number and the path.
static void mark_place(const row *self, size_t item) {
  PyObject *type = NULL;
  PyObject *exception = NULL;
  PyObject *traceback = NULL;
  PyErr_Fetch(&type, &exception, &traceback);
  PyErr_NormalizeException(&type, &exception, &traceback);
  const char *path = self->path.bytes != NULL ? self->path.bytes : "";
  PyObject *place = Py_BuildValue("ny#", (Py_ssize_t)item, path, (Py_ssize_t)self->path.length);
  if (place != NULL) {
    PyObject_SetAttrString(exception, "sfit_place", place);
    Py_DECREF(place);
  }
  PyErr_Restore(type, exception, traceback);
}

PyObject *sfit_python_add_sequence(PyObject *Py_UNUSED(module), PyObject *arguments) {
  sfit_data *data = NULL;
  PyObject *sequence = NULL;
  PyObject *outputs = NULL;
  double weight = 1;
  PyObject *vector_lengths = NULL;
  if (!PyArg_ParseTuple(arguments, "O&OOdO!", sfit_python_address, &data, &sequence, &outputs,
                        &weight, &PyDict_Type, &vector_lengths)) {
    return NULL;
  }
  row self = {.vector_lengths = vector_lengths, .keeps_zeros = !Py_IsNone(outputs)};
  PyObject *iterator = PyObject_GetIter(sequence);
  bool added = iterator != NULL && append(&self.path, "", 0);
  size_t items = 0;
  for (PyObject *item = NULL; added && (item = PyIter_Next(iterator)) != NULL; items++) {
    added = add_item(&self, item, data) && PyErr_CheckSignals() == 0;
    if (!added) {
      mark_place(&self, items);
    }
    Py_DECREF(item);
  }
  Py_XDECREF(iterator);
  PyMem_Free(self.path.bytes);
  PyMem_Free(self.names.bytes);
  PyMem_Free(self.values);
  PyMem_Free(self.pointers);
  return added && !PyErr_Occurred() && end_sequence(data, items, outputs, weight)
             ? PyLong_FromSize_t(items)
             : NULL;
}
