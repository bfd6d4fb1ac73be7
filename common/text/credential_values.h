/* What a value's own bytes say of whether it is a secret. */
#pragma once

#include "common/base/str.h"

/* Words, numbers and placeholders such as YOUR_TOKEN or $KEY2 do not. */
bool credential_values_look_random(struct str value);

/* Whether it only stands where a secret would: a mask, a blank to fill in, or "required". */
bool credential_values_is_stand_in(struct str value);
