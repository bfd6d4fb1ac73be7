/* With a fixed clock and fixed random bytes, an input does the same each time that it is run. */
#define OPENSSL_SUPPRESS_DEPRECATED /* the other way is to write a provider */

#include <openssl/rand.h>

#include "tests/fuzz/support/outside.h"

int64_t chance_clock(void) IN_PLACE_OF(clock_unix);

int64_t chance_clock(void)
{
    return OUTSIDE_UNIX_TIME;
}

static int fixed_bytes(unsigned char *out, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (unsigned char)(37 * i + 11);
    return 1;
}

__attribute__((constructor)) static void fix_random_bytes(void)
{
    static const RAND_METHOD method = {.bytes = fixed_bytes, .pseudorand = fixed_bytes};

    RAND_set_rand_method(&method);
}
