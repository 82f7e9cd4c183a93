/* The calling thread's latest failure. */
#ifndef CW_SUPPORT_ERROR_H
#define CW_SUPPORT_ERROR_H

#include "clearwing.h"

/* Records a failure, whose message names the cause and the remedy, and returns `status`. The
 * arguments may quote cw_last_error(). */
cw_status fail(cw_status status, const char *format, ...) __attribute__((format(__printf__, 2, 3)));
cw_status fail_host_memory(void);
/* For a NULL that an earlier failure gave, whose message then stands. */
cw_status fail_on_null(const char *what);

#define TRY(call)                                                                                  \
  do {                                                                                             \
    cw_status tried = (call);                                                                      \
    if (tried != CW_OK) return tried;                                                              \
  } while (0)

#endif
