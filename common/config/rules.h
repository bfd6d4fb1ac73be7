#pragma once

#include "common/config/config.h"

struct rules {
    size_t count;
};
