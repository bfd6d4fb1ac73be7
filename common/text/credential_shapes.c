#include "common/text/credential_shapes.h"

#include <pthread.h>

#include "common/text/shortlist.h"

#define AWS_KEY_ID_BYTES 20
#define JWE_PARTS 5
#define JWS_PARTS 3
#define MIN_JWT_HEADER_BYTES 16
#define MIN_KEY_BODY_BYTES 32
#define PEM_DASHES "-----"

static int is_dotted(int byte)
{
    return credential_is_word_byte(byte) || byte == '.';
}

static int is_path(int byte)
{
    return credential_is_word_byte(byte) || byte == '/';
}

static int is_hex_or_dash(int byte)
{
    return isxdigit(byte) || byte == '-';
}

static int is_base32(int byte)
{
    return isupper(byte) || isdigit(byte);
}

static int is_base64_or_line_end(int byte)
{
    return isalnum(byte) || scan_is_one_of(byte, "+/=\r\n");
}

/* Placeholders and slugs share these prefixes, so the rest must look random. */
static const struct shape {
    const char *prefix;
    byte_test *alphabet;
    size_t min_rest;
} shapes[] = {
    /* Tenantgate */
    {"tg_at_", credential_is_word_byte, 43},
    {"tg_rt_", is_dotted, 43},
    {"tg_ac_", credential_is_word_byte, 43},
    {"tg_cs_", credential_is_word_byte, 43},
    /* GitHub, GitLab, npm, PyPI, Docker Hub, Hugging Face */
    {"ghp_", isalnum, 30},
    {"gho_", isalnum, 30},
    {"ghu_", isalnum, 30},
    {"ghs_", is_dotted, 30},
    {"ghr_", isalnum, 30},
    {"github_pat_", credential_is_word_byte, 40},
    {"glpat-", is_dotted, 20},
    {"glrt-", is_dotted, 20},
    {"npm_", isalnum, 36},
    {"pypi-AgE", credential_is_word_byte, 50},
    {"dckr_pat_", credential_is_word_byte, 27},
    {"hf_", isalnum, 34},
    /* Slack */
    {"xoxb-", credential_is_word_byte, 24},
    {"xoxp-", credential_is_word_byte, 24},
    {"xoxe-", credential_is_word_byte, 24},
    {"xapp-", credential_is_word_byte, 24},
    {"hooks.slack.com/services/", is_path, 40},
    /* Stripe and Clerk, webhook secrets, OpenAI and Anthropic */
    {"sk_live_", isalnum, 20},
    {"sk_test_", isalnum, 20},
    {"rk_live_", isalnum, 20},
    {"rk_test_", isalnum, 20},
    {"whsec_", isalnum, 24},
    {"sk-proj-", credential_is_word_byte, 40},
    {"sk-svcacct-", credential_is_word_byte, 40},
    {"sk-admin-", credential_is_word_byte, 40},
    {"sk-ant-", credential_is_word_byte, 40},
    {"sk-", isalnum, 40},
    /* Google, DigitalOcean, Vault */
    {"AIza", credential_is_word_byte, 35},
    {"ya29.", is_dotted, 40},
    {"GOCSPX-", credential_is_word_byte, 28},
    {"dop_v1_", isxdigit, 64},
    {"hvs.", credential_is_word_byte, 24},
    /* SendGrid, Shopify, Linear, Notion, Atlassian, HubSpot */
    {"SG.", is_dotted, 60},
    {"shpat_", isxdigit, 32},
    {"shpss_", isxdigit, 32},
    {"lin_api_", isalnum, 40},
    {"ntn_", isalnum, 40},
    {"ATATT3", credential_is_word_byte, 100},
    {"pat-na1-", is_hex_or_dash, 36},
    {"pat-eu1-", is_hex_or_dash, 36},
};
_Static_assert(COUNT_OF(shapes) <= SHORTLIST_MAX_ROWS, "too many shapes");

static struct shortlist by_prefix;

static void index_shapes(void)
{
    for (size_t row = 0; row < COUNT_OF(shapes); row++)
        shortlist_add(&by_prefix, row, shapes[row].prefix[0], shapes[row].prefix[1]);
}

static bool looks_random(struct str rest)
{
    struct str sample = scan_part(rest, 0, CREDENTIAL_SAMPLE_BYTES);
    bool has_digit = false;
    bool has_lower = false;
    bool has_upper = false;

    for (size_t i = 0; i < sample.len; i++) {
        has_digit = has_digit || isdigit(scan_byte(sample, i));
        has_lower = has_lower || islower(scan_byte(sample, i));
        has_upper = has_upper || isupper(scan_byte(sample, i));
    }
    return has_digit + has_lower + has_upper >= 2;
}

static size_t match_shape(const struct shape *shape, struct str text, size_t at)
{
    size_t start = at + strlen(shape->prefix);
    struct str ahead = scan_part(text, start, start + shape->min_rest);
    size_t end;

    if (!looks_random(ahead) || scan_while(ahead, 0, shape->alphabet) < shape->min_rest)
        return at;
    end = scan_while(text, start, shape->alphabet);
    return text.data[end - 1] == '.' ? end - 1 : end; /* the end of a sentence */
}

size_t credential_shapes_prefixed(struct str text, size_t at)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t rows;

    pthread_once(&once, index_shapes);
    for (rows = shortlist_rows(&by_prefix, scan_byte(text, at), scan_byte(text, at + 1)); rows;) {
        const struct shape *shape = &shapes[shortlist_take(&rows)];
        size_t end = scan_has(text, at, shape->prefix) ? match_shape(shape, text, at) : at;

        if (end > at)
            return end;
    }
    return at;
}

size_t credential_shapes_aws_key_id(struct str text, size_t at)
{
    size_t end = at + AWS_KEY_ID_BYTES;

    if (!scan_has(text, at, "AKIA") && !scan_has(text, at, "ASIA"))
        return at;
    return scan_while(scan_part(text, 0, end), at, is_base32) == end &&
                   !credential_is_word_byte(scan_byte(text, end))
               ? end
               : at;
}

/* "eyJ" is how base64 begins a JSON object. Many cursors are one too, but have fewer parts. */
size_t credential_shapes_jwt(struct str text, size_t at)
{
    size_t end = scan_has(text, at, "eyJ") ? scan_while(text, at, credential_is_word_byte) : at;
    size_t parts = scan_has(text, end, ".eyJ") ? JWS_PARTS : JWE_PARTS;

    if (end - at < MIN_JWT_HEADER_BYTES)
        return at;
    for (; parts > 1; parts--) {
        if (scan_byte(text, end) != '.')
            return at;
        end = scan_while(text, end + 1, credential_is_word_byte);
    }
    return text.data[end - 1] == '.' ? at : end;
}

/* Where the line of dashes that starts here ends, if it is about a private key. */
static size_t private_key_line(struct str text, size_t at, const char *opening)
{
    struct str line = scan_part(text, 0, at + CREDENTIAL_SAMPLE_BYTES);
    size_t dashes;

    if (!scan_has(text, at, opening))
        return at;
    dashes = scan_find(line, at + strlen(opening), PEM_DASHES);
    return dashes < line.len && scan_find(line, at, "PRIVATE KEY") < dashes
               ? dashes + strlen(PEM_DASHES)
               : at;
}

size_t credential_shapes_private_key(struct str text, size_t at)
{
    size_t body = private_key_line(text, at, PEM_DASHES "BEGIN ");
    size_t body_end;
    size_t end;

    if (body == at)
        return at;
    body_end = scan_find(text, body, PEM_DASHES);
    end = private_key_line(text, body_end, PEM_DASHES "END ");
    if (end == body_end) /* it was cut short */
        end = body_end = scan_while(text, body, is_base64_or_line_end);
    return body_end - body >= MIN_KEY_BODY_BYTES ? end : at;
}
