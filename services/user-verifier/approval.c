#include "services/user-verifier/verifier.h"

const struct route approval_page_routes[] = {{0}};
