// SPDX-License-Identifier: GPL-3.0-or-later
// sfit._native: the few parts of the Python package that ctypes cannot do, or does too slowly.
// Handles arrive as addresses, from the package's own modules alone.
#ifndef SFIT_PYTHON_NATIVE_H
#define SFIT_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <sfit/sfit.h>
#include <stdbool.h>
#include <string.h>

// Adds the addresses of the callbacks to the module. Returns -1 with an exception, or 0.
int sfit_python_add_callbacks(PyObject *module);

// add_sequence(data, items, outputs, weight): adds an example unless it is empty, and gives its
// length. After a failure the data set is fit only to be freed.
PyObject *sfit_python_add_sequence(PyObject *module, PyObject *arguments);
// gather(answers, field): that field of every answer, one after another, in a bytearray.
PyObject *sfit_python_gather(PyObject *module, PyObject *arguments);
// texts(address, count): a list from an array of C strings.
PyObject *sfit_python_texts(PyObject *module, PyObject *arguments);

// For the format "O&": an integer to a pointer.
static inline int sfit_python_address(PyObject *integer, void *pointer) {
  *(void **)pointer = PyLong_AsVoidPtr(integer);
  return PyErr_Occurred() == NULL;
}

#endif
