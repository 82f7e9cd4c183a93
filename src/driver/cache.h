/* The disk cache: private, checksummed files, written atomically and limited in total size. It is
 * only ever a short cut, so trouble with a file or the folder is a miss, not an error. */
#ifndef CW_DRIVER_CACHE_H
#define CW_DRIVER_CACHE_H

#include "clearwing.h"

/* Reads the cache's settings. Call it before the others, and not while they run. */
cw_status cache_configure(void);
/* Whether there is a folder to keep entries in. */
bool cache_is_usable(void);
/* What was stored under exactly this key, for the caller to free; or NULL. */
void *cache_read(const char *key, size_t *bytes);
void cache_write(const char *key, const void *data, size_t bytes);
void cache_remove(const char *key);

#endif
