/* Who owns the values that the public functions return. */
#ifndef CW_ENGINE_OWNERSHIP_H
#define CW_ENGINE_OWNERSHIP_H

#include "clearwing.h"

/* Passes an owned value, or NULL, to the thread's innermost scope if it has one. */
cw_value *hand_over(cw_value *value);
/* cw_release, with the engine's lock held. */
void node_let_go(cw_value *value);

#endif
