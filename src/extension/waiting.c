/* Raises the engine's failures, and waits without the interpreter's lock. */
#include "extension.h"

static const double BRIEF_SECONDS = 0.1;

void *raise_engine_error(void) {
  return PyErr_Occurred() ? NULL
                          : PyErr_Format(exception_for(cw_last_status()), "%s", cw_last_error());
}

cw_value *checked(cw_value *value) { return value ? value : raise_engine_error(); }

bool end_waiting(PyThreadState *thread, cw_status status) {
  PyEval_RestoreThread(thread);
  if (status != CW_OK) raise_engine_error();
  return status == CW_OK;
}

PyThreadState *begin_brief_wait(void) {
  cw_limit_waits(BRIEF_SECONDS);
  return PyEval_SaveThread();
}

bool must_wait_again(PyThreadState *thread, cw_status status) {
  bool timed_out = status == CW_ERROR_TIMEOUT;
  cw_limit_waits(0);
  end_waiting(thread, timed_out ? CW_OK : status);
  return timed_out && !PyErr_Occurred() && PyErr_CheckSignals() == 0;
}

bool answer_signals(void) {
  PyGILState_STATE state = PyGILState_Ensure();
  cw_limit_waits(0);
  bool goes_on = PyErr_CheckSignals() == 0;
  cw_limit_waits(BRIEF_SECONDS);
  PyGILState_Release(state);
  return goes_on;
}
