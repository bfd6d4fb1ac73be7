#include "cli/admin.h"

const struct command audit_commands[] = {{0}};
