/* Asks the Python in this process about Ctrl-C. The plugin is not linked with any. */
#include "interrupts.h"

#include <dlfcn.h>

bool python_has_interrupt(void) {
  int (*take_lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
  void (*give_lock)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
  int (*take_interrupt)(void) = dlsym(RTLD_DEFAULT, "PyOS_InterruptOccurred");
  void (*give_interrupt)(void) = dlsym(RTLD_DEFAULT, "PyErr_SetInterrupt");
  if (!take_lock || !give_lock || !take_interrupt || !give_interrupt) return false;
  int state = take_lock();
  bool has_interrupt = take_interrupt();
  if (has_interrupt) give_interrupt(); /* for Python to raise when it next runs */
  give_lock(state);
  return has_interrupt;
}
