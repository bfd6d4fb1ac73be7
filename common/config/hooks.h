#pragma once

#include "common/config/config.h"

struct hooks {
    size_t count;
};
