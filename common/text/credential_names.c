#include "common/text/credential_names.h"

#include <pthread.h>

#include "common/text/shortlist.h"

#define KEY (NAME_SECRET | NAME_PARAMETER)
#define PASSWORD (KEY | NAME_PASSWORD)

/* A bare "token" or "key" is often no secret. */
static const struct ending {
    const char *letters;
    unsigned kinds;
} endings[] = {
    {"password", PASSWORD},
    {"passwd", PASSWORD},
    {"passphrase", PASSWORD},
    {"accesstoken", KEY},
    {"refreshtoken", KEY},
    {"apitoken", KEY},
    {"authtoken", KEY},
    {"privatetoken", KEY},
    {"apikey", KEY},
    {"secretaccesskey", KEY},
    {"secretkey", KEY},
    {"privatekey", KEY},
    {"accountkey", KEY},
    {"clientsecret", KEY},
    {"secret", NAME_SECRET},
    {"apisecret", NAME_PARAMETER},
    {"idtoken", NAME_PARAMETER},
    {"authorization", NAME_AUTHORIZATION},
    {"id", NAME_HANDLE},
    {"cursor", NAME_HANDLE},
    {"pagetoken", NAME_HANDLE},
    {"nexttoken", NAME_HANDLE},
    {"synctoken", NAME_HANDLE},
    {"continuationtoken", NAME_HANDLE},
    {"continuation", NAME_HANDLE},
    {"next", NAME_HANDLE},
    {"nextpage", NAME_HANDLE},
    {"previous", NAME_HANDLE},
    {"prev", NAME_HANDLE},
    {"after", NAME_HANDLE},
    {"before", NAME_HANDLE},
    {"marker", NAME_HANDLE},
};
_Static_assert(COUNT_OF(endings) <= SHORTLIST_MAX_ROWS, "too many endings");

static struct shortlist by_last_letters;

static void index_endings(void)
{
    for (size_t row = 0; row < COUNT_OF(endings); row++) {
        const char *end = strchr(endings[row].letters, '\0');

        shortlist_add(&by_last_letters, row, end[-1], end[-2]);
    }
}

/* Steps back over one, and gives it in lower case. 0 at the name's start. */
static int previous_letter(struct str name, size_t *at)
{
    while (*at) {
        int byte = scan_byte(name, --*at);

        if (byte != '-' && byte != '_')
            return tolower(byte);
    }
    return 0;
}

static unsigned match_ending(struct str name, const struct ending *ending)
{
    size_t at = name.len;

    for (size_t left = strlen(ending->letters); left; left--)
        if (previous_letter(name, &at) != ending->letters[left - 1])
            return 0;
    return ending->kinds | (!at && (ending->kinds & NAME_SECRET) ? NAME_ONLY_SECRET : 0);
}

unsigned credential_names_classify(struct str name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t at = name.len;
    int last = previous_letter(name, &at);
    unsigned kinds = 0;
    uint64_t rows;

    if (!last)
        return 0;
    pthread_once(&once, index_endings);
    for (rows = shortlist_rows(&by_last_letters, last, previous_letter(name, &at)); rows;)
        kinds |= match_ending(name, &endings[shortlist_take(&rows)]);
    return kinds;
}
