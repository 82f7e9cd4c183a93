/* What the CPython extensions share; each is built with its own copy. They keep to the stable ABI
 * of Python 3.10, so one build serves every version. */
#ifndef CW_EXTENSION_EXTENSION_H
#define CW_EXTENSION_EXTENSION_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
/* It needs that header first. */
#include <structmember.h>

#include "clearwing_ops.h"

/* A function, whatever its calling convention, as a PyMethodDef wants it. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* ---- What each extension defines ---- */

/* Borrowed. */
PyObject *exception_for(cw_status status);
/* Raises if the thread's ops are making up a graph, in which `action` is not allowed. */
bool check_not_capturing(const char *action);

/* ---- waiting.c ---- */

/* Raises the engine's latest failure, unless an exception is set already. Gives NULL. */
void *raise_engine_error(void);
cw_value *checked(cw_value *value);
/* Ends the PyEval_SaveThread that lets other threads run while a call waits for the device. It
 * raises if the call failed, and then gives false. */
bool end_waiting(PyThreadState *thread, cw_status status);
/* Both of those around a call that gives a status and may be repeated. It times out now and then,
 * for signal handlers to run, and gives false if one of them raises too. */
#define WAIT_FOR(call)                                                                             \
  __extension__({                                                                                  \
    cw_status waited = CW_OK;                                                                      \
    PyThreadState *waiter = NULL;                                                                  \
    do {                                                                                           \
      waiter = begin_brief_wait();                                                                 \
      waited = (call);                                                                             \
    } while (must_wait_again(waiter, waited));                                                     \
    waited == CW_OK;                                                                               \
  })
PyThreadState *begin_brief_wait(void);
bool must_wait_again(PyThreadState *thread, cw_status status);
/* Lets the handlers run in the midst of such a call, and says whether none raised. */
bool answer_signals(void);

/* ---- devices.c ---- */

enum { MOST_DEVICES = 16 };

int current_device(void);
cw_device *device_at(int index);
bool devices_start(PyObject *module);

#endif
