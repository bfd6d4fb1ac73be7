#include "cli/commands.h"

const struct command init_commands[] = {{0}};
