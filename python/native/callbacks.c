// SPDX-License-Identifier: GPL-3.0-or-later
// What the library calls while it works without the interpreter's lock. These are in C because a
// callback made by ctypes loses a KeyboardInterrupt that arrives as it starts.
#include "native.h"

#include <time.h>

// The context of every callback; sfit._calls.Listener is the same struct.
typedef struct listener {
  PyObject *progress; // a callable, or None
  PyObject *warnings; // a list of messages
  PyObject *raised;   // a list of exceptions, to raise when the library has returned
  PyObject *written;  // a list of bytes
  double next_check;  // the time at which to look for signals again
} listener;

// Taking the lock from a busy thread costs 5 ms, so it is not done at every step.
static const double SECONDS_BETWEEN_CHECKS = 0.05;

static bool check_is_due(listener *self) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
  if (now < self->next_check) {
    return false;
  }
  self->next_check = now + SECONDS_BETWEEN_CHECKS;
  return true;
}

// Moves any pending exception to the list, releases the lock, and tells whether to stop.
static int leave_python(listener *self, PyGILState_STATE state) {
  PyObject *type = NULL;
  PyObject *exception = NULL;
  PyObject *traceback = NULL;
  PyErr_Fetch(&type, &exception, &traceback);
  if (type != NULL) {
    PyErr_NormalizeException(&type, &exception, &traceback);
    PyException_SetTraceback(exception, traceback != NULL ? traceback : Py_None);
    PyList_Append(self->raised, exception);
    PyErr_Clear();
  }
  const bool stop = type != NULL || PyList_Size(self->raised) > 0;
  Py_XDECREF(type);
  Py_XDECREF(exception);
  Py_XDECREF(traceback);
  PyGILState_Release(state);
  return stop;
}

static int check_signals(void *context) {
  if (!check_is_due(context)) {
    return 0;
  }
  const PyGILState_STATE state = PyGILState_Ensure();
  PyErr_CheckSignals();
  return leave_python(context, state);
}

static int on_iteration(void *context, size_t iteration, double objective) {
  listener *self = context;
  if (self->progress == Py_None) {
    return check_signals(self);
  }
  const PyGILState_STATE state = PyGILState_Ensure();
  if (PyErr_CheckSignals() == 0) {
    Py_XDECREF(PyObject_CallFunction(self->progress, "nd", (Py_ssize_t)iteration, objective));
  }
  return leave_python(self, state);
}

static int on_examples(void *context, size_t done, size_t all) {
  listener *self = context;
  if (self->progress == Py_None) {
    return check_signals(self);
  }
  const PyGILState_STATE state = PyGILState_Ensure();
  if (PyErr_CheckSignals() == 0) {
    Py_XDECREF(PyObject_CallFunction(self->progress, "nn", (Py_ssize_t)done, (Py_ssize_t)all));
  }
  return leave_python(self, state);
}

static void on_warning(void *context, const char *message) {
  listener *self = context;
  const PyGILState_STATE state = PyGILState_Ensure();
  PyObject *text = PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
  if (text != NULL) {
    PyList_Append(self->warnings, text);
    Py_DECREF(text);
  }
  leave_python(self, state);
}

static sfit_status on_bytes(void *context, const char *bytes, size_t length,
                            sfit_error *Py_UNUSED(error)) {
  listener *self = context;
  const PyGILState_STATE state = PyGILState_Ensure();
  PyObject *copy = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)length);
  if (copy != NULL && PyList_Append(self->written, copy) == 0) {
    PyErr_CheckSignals();
  }
  Py_XDECREF(copy);
  return leave_python(self, state) ? SFIT_INTERRUPTED : SFIT_OK;
}

static int add_address(PyObject *module, const char *name, uintptr_t address) {
  PyObject *integer = PyLong_FromSize_t(address);
  const int result = PyModule_AddObjectRef(module, name, integer);
  Py_XDECREF(integer);
  return result;
}

int sfit_python_add_callbacks(PyObject *module) {
  return add_address(module, "ON_POLL", (uintptr_t)check_signals) < 0 ||
                 add_address(module, "ON_BYTES", (uintptr_t)on_bytes) < 0 ||
                 add_address(module, "ON_ITERATION", (uintptr_t)on_iteration) < 0 ||
                 add_address(module, "ON_EXAMPLES", (uintptr_t)on_examples) < 0 ||
                 add_address(module, "ON_WARNING", (uintptr_t)on_warning) < 0
             ? -1
             : 0;
}
