/* Where caches lie: ours, and the one that PoCL cannot work without. */
#ifndef CW_DRIVER_FOLDERS_H
#define CW_DRIVER_FOLDERS_H

#include <stdbool.h>

#include "support/platform/platform.h"

/* Finds or makes the folder `name` in Clearwing's cache. False if there is no private one. */
bool folders_open_cache(const char *name, char path[PATH_BYTES]);
/* Gives PoCL a temporary folder, if it has been given none and its usual one is read-only or full.
 */
void folders_house_pocl(void);

#endif
