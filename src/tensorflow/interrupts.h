/* Notices a Ctrl-C while Python waits inside TensorFlow, without running its handler. */
#ifndef CW_TENSORFLOW_INTERRUPTS_H
#define CW_TENSORFLOW_INTERRUPTS_H

#include <stdbool.h>

/* Takes the GIL for a moment, so call it only on a thread of Python's, with no lock held. */
bool python_has_interrupt(void);

#endif
