// SPDX-License-Identifier: GPL-3.0-or-later
#include "native.h"

// address(array): where a C-contiguous array starts. It takes a tenth of `array.ctypes`'s time.
static PyObject *address(PyObject *module, PyObject *array) {
  (void)module;
  Py_buffer view;
  if (PyObject_GetBuffer(array, &view, PyBUF_SIMPLE) < 0) {
    return NULL;
  }
  PyObject *start = PyLong_FromVoidPtr(view.buf);
  PyBuffer_Release(&view);
  return start;
}

static PyMethodDef functions[] = {{"address", address, METH_O, NULL},
                                  {"add_sequence", sfit_python_add_sequence, METH_VARARGS, NULL},
                                  {"gather", sfit_python_gather, METH_VARARGS, NULL},
                                  {"texts", sfit_python_texts, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "sfit._native",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module != NULL && sfit_python_add_callbacks(module) < 0) {
    Py_CLEAR(module);
  }
  return module;
}
