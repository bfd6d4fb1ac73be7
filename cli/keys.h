#pragma once

/* The variables that hold the keys of gateway, token-broker and user-verifier. A list. */
extern const char *const key_variables[];
