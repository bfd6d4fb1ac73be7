#include "common/config/bound_name.h"

#include <ctype.h>
#include <string.h>

#include "common/base/str.h"

#define NESTING_MARKS "[]."

/* Unicode gives these an ASCII letter as their other case, and Go and Java match names so. */
static const struct {
    const char *spelling;
    char letter;
} cousins[] = {{"\u0130", 'i'}, {"\u0131", 'i'}, {"\u017F", 's'}, {"\u212A", 'k'}};

static void advance(struct str *rest, size_t bytes)
{
    *rest = (struct str){rest->data + bytes, rest->len - bytes};
}

/* In lower case, or 0 at the end. Punctuation is passed over: PHP reads "org id" as org_id, and
 * gRPC gateways take orgId for it. */
static int next_letter(struct str *rest)
{
    while (rest->len) {
        unsigned char c = (unsigned char)rest->data[0];

        for (size_t i = 0; !isascii(c) && i < COUNT_OF(cousins); i++) {
            size_t len = strlen(cousins[i].spelling);

            if (rest->len >= len && memcmp(rest->data, cousins[i].spelling, len) == 0) {
                advance(rest, len);
                return cousins[i].letter;
            }
        }
        advance(rest, 1);
        if (!isascii(c) || isalnum(c))
            return tolower(c);
    }
    return 0;
}

static bool have_same_letters(struct str a, struct str b)
{
    for (;;) {
        int letter = next_letter(&a);

        if (letter != next_letter(&b))
            return false;
        if (!letter)
            return true;
    }
}

enum name_match bound_name_match(const char *key, const char *name)
{
    enum name_match match = NAME_DIFFERS;

    if (have_same_letters(str_of(key), str_of(name)))
        return NAME_IS;
    for (key += strspn(key, NESTING_MARKS); *key; key += strspn(key, NESTING_MARKS)) {
        struct str step = {key, strcspn(key, NESTING_MARKS)};

        if (have_same_letters(step, str_of(name)))
            match = NAME_IS;
        else if (match == NAME_IS)
            match = NAME_EXTENDS;
        key += step.len;
    }
    return match;
}
