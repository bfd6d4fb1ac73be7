/* Finds credentials that we do not know, by their shape or by the name that they are given. It
 * errs towards keeping, since an agent cannot work without its ids, cursors and signed URLs. */
#pragma once

#include "common/text/cuts.h"

/* `key` names the JSON member whose value the text is, and may be empty. */
void credentials_find(struct str key, struct str text, struct cuts *cuts);
