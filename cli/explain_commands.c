#include "cli/admin.h"

const struct command explain_commands[] = {{0}};
