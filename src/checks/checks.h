/* The checker, which is a job of the probe program: it runs one family's small cases in one
 * variant, for engine/verdicts.c. */
#ifndef CW_CHECKS_CHECKS_H
#define CW_CHECKS_CHECKS_H

#include "kernels/variants.h"
#include "support/platform/platform.h"

/* `task` has the numbers of the family and the variant. It reads the device's report from
 * `channel`, and answers there with one message. */
bool checks_answer(process_channel channel, const char *library, int position, const char *task);

/* Profile lines that make the small cases take the paths of large ones. */
const char *cases_profile(family which);
/* Fails with CW_ERROR_DRIVER if a result differs from the host's. */
cw_status cases_run(cw_device *checked, family which);

#endif
