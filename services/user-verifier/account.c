#include "services/user-verifier/verifier.h"

const struct route account_page_routes[] = {{0}};
