#pragma once

#include "common/base/str.h"

/* The site that a cited URL belongs to: its host, case-folded, without "www.". NULL if it is not a
 * web address. Engines cite URLs with spaces and any script in them, and often with no scheme. */
const char *domain_of(struct arena *arena, const char *url);
