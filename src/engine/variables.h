/* Variables' versions. A version's first input is the value that it stands for. While that is not
 * computed, a second input keeps the variable's last computed value, to return to on failure. */
#ifndef CW_ENGINE_VARIABLES_H
#define CW_ENGINE_VARIABLES_H

#include "engine/node.h"

node *make_version(node *previous, node *next);
/* NULL if it has nothing to return to. */
node *version_fallback(const node *version);
/* Forgets the fallback if the version's value is known; says whether it is. */
bool version_commit(node *version);
void version_roll_back(node *version);

#endif
