// SPDX-License-Identifier: GPL-3.0-or-later
#include "native.h"

static PyMethodDef functions[] = {{"add_sequence", sfit_python_add_sequence, METH_VARARGS, NULL},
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
