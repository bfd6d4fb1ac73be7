#include "common/text/credentials.h"

#include "common/text/credential_shapes.h"

#define MIN_NAMED_BYTES 8
#define MIN_BEARER_BYTES 16
#define MAX_SEPARATOR_BYTES 6

/* These are ends of names, without case, `-` or `_`. A bare "token" or "key" is often no secret. */
static const char *const secret_names[] = {
    "password",   "passwd",     "secret", "accesstoken",     "refreshtoken",
    "apitoken",   "authtoken",  "apikey", "secretaccesskey", "secretkey",
    "privatekey", "accountkey", NULL,
};
/* In a URL, where a mere "secret" may be what makes a link work. */
static const char *const secret_parameters[] = {
    "password", "clientsecret", "accesstoken", "idtoken", "refreshtoken", "apikey", NULL,
};
/* Where a JWT is something to hand back, and no credential. */
static const char *const handle_names[] = {
    "id",           "cursor", "pagetoken", "nexttoken", "synctoken", "continuationtoken",
    "continuation", "next",   "nextpage",  "previous",  "prev",      "after",
    "before",       "marker", NULL,
};
static const char *const schemes[] = {"bearer", "basic", "token", "dpop", "apikey", "ssws", NULL};

struct search {
    struct str text;
    struct cuts *cuts;
    bool is_handle;
    size_t url_end; /* of the latest URL */
};

static bool name_ends_with(struct str name, const char *ending)
{
    size_t left = strlen(ending);

    for (size_t at = name.len; at && left; at--) {
        int byte = tolower(scan_byte(name, at - 1));

        if (byte != '-' && byte != '_' && byte != ending[--left])
            return false;
    }
    return !left;
}

static bool is_named(struct str name, const char *const *endings)
{
    for (; *endings; endings++)
        if (name_ends_with(name, *endings))
            return true;
    return false;
}

static int is_token68(int byte)
{
    return isalnum(byte) || scan_is_one_of(byte, "-._~+/=");
}

static int is_value_byte(int byte)
{
    return is_token68(byte) || scan_is_one_of(byte, "!@#$%^*?");
}

/* A colon makes it a URL or a time. */
static int is_member_byte(int byte)
{
    return isgraph(byte) && byte != ':';
}

static int is_url_byte(int byte)
{
    return byte > ' ' && byte != '"' && byte != '<' && byte != '>';
}

static int is_authority_byte(int byte)
{
    return is_url_byte(byte) && !scan_is_one_of(byte, "/?#\\{[,");
}

static int is_separator(int byte)
{
    return byte == ' ' || byte == '"' || byte == '\'' || byte == ':' || byte == '=';
}

/* Words, numbers and placeholders such as YOUR_TOKEN or $KEY2 are not. */
static bool looks_secret(struct str value)
{
    size_t digits = 0;
    size_t lower = 0;
    size_t upper = 0;

    for (size_t i = 0; i < value.len; i++) {
        digits += isdigit(scan_byte(value, i)) != 0;
        lower += islower(scan_byte(value, i)) != 0;
        upper += isupper(scan_byte(value, i)) != 0;
    }
    if (scan_is_one_of(scan_byte(value, 0), "$%/<{["))
        return false;
    if (!lower)
        return digits * 8 >= value.len && scan_while(value, 0, isdigit) < value.len;
    return digits || upper * 4 >= value.len; /* more capitals than camelCase has */
}

/* Cuts the value that starts here if it looks secret. Like the others, returns where to go on. */
static size_t cut_value(struct search *s, size_t at, byte_test *alphabet, size_t min_bytes)
{
    struct str sample = scan_part(s->text, at, at + CREDENTIAL_SAMPLE_BYTES);
    size_t end;

    sample.len = scan_while(sample, 0, alphabet);
    if (sample.len < min_bytes || !looks_secret(sample) ||
        scan_byte(s->text, at + sample.len) == '(')
        return at;
    end = scan_while(s->text, at, alphabet);
    cuts_add(s->cuts, at, s->text.data[end - 1] == '.' ? end - 1 : end);
    return end;
}

static size_t cut_after_scheme(struct search *s, size_t at)
{
    size_t end = scan_while(s->text, at, isalpha);

    if (scan_byte(s->text, end) != ' ' || !scan_is_listed(scan_part(s->text, at, end), schemes))
        return at;
    return cut_value(s, end + 1, is_token68, MIN_NAMED_BYTES);
}

static size_t cut_named(struct search *s, struct str name, size_t value, byte_test *alphabet)
{
    if (name_ends_with(name, "authorization"))
        return cut_after_scheme(s, value);
    return is_named(name, secret_names) ? cut_value(s, value, alphabet, MIN_NAMED_BYTES) : value;
}

/* As in a header, a settings file, or JSON within a string. */
static size_t cut_after_word(struct search *s, size_t start, size_t end)
{
    struct str word = scan_part(s->text, start, end);
    struct str between = scan_part(s->text, end, end + MAX_SEPARATOR_BYTES);

    between.len = scan_while(between, 0, is_separator);
    for (size_t i = 0; i < between.len; i++)
        if (between.data[i] == '=' || (between.data[i] == ':' && !scan_has(s->text, end, "://")))
            return cut_named(s, word, end + between.len, is_value_byte);
    if (between.len && scan_is_listed(word, LIST("bearer")))
        return cut_value(s, end + between.len, is_token68, MIN_BEARER_BYTES);
    return end;
}

/* `at` is just after "://". */
static void enter_url(struct search *s, size_t at)
{
    struct str authority = scan_part(s->text, at, scan_while(s->text, at, is_authority_byte));
    const char *colon = memchr(authority.data, ':', authority.len);
    const char *host = memrchr(authority.data, '@', authority.len);

    if (colon && host && colon < host)
        cuts_add(s->cuts, (size_t)(colon + 1 - s->text.data), (size_t)(host - s->text.data));
    if (at > s->url_end)
        s->url_end = scan_while(s->text, at, is_url_byte);
}

static size_t cut_parameter(struct search *s, size_t start, size_t end)
{
    if (scan_byte(s->text, end) != '=' ||
        !is_named(scan_part(s->text, start, end), secret_parameters))
        return end;
    return cut_value(s, end + 1, is_value_byte, MIN_NAMED_BYTES);
}

static size_t match_shapes(const struct search *s, size_t at)
{
    size_t end = credential_shapes_prefixed(s->text, at);

    /* In a URL, a JWT or a key's id is part of the signature. */
    if (end > at || at < s->url_end)
        return end;
    end = credential_shapes_aws_key_id(s->text, at);
    return end > at || s->is_handle ? end : credential_shapes_jwt(s->text, at);
}

static size_t take_word(struct search *s, size_t at)
{
    size_t end = match_shapes(s, at);

    if (end > at) {
        cuts_add(s->cuts, at, end);
        return end;
    }
    end = scan_while(s->text, at, credential_is_word_byte);
    return at < s->url_end ? cut_parameter(s, at, end) : cut_after_word(s, at, end);
}

static size_t take_other(struct search *s, size_t at)
{
    size_t end = credential_shapes_private_key(s->text, at);

    if (end > at) {
        cuts_add(s->cuts, at, end);
        return end;
    }
    if (scan_has(s->text, at, "://"))
        enter_url(s, at + strlen("://"));
    /* Or the rest of an escape would be taken for the start of the next word. */
    if (s->text.data[at] == '\\' && scan_is_one_of(scan_byte(s->text, at + 1), "nrt"))
        return at + 2;
    return s->text.data[at] == '%' && scan_hex_pair(s->text, at + 1) >= 0 ? at + 3 : at + 1;
}

void credentials_find(struct str key, struct str text, struct cuts *cuts)
{
    struct search s = {.text = text, .cuts = cuts};
    size_t at = 0;

    if (text.len < MIN_NAMED_BYTES)
        return;
    s.is_handle = scan_has(text, 0, "eyJ") && is_named(key, handle_names);
    if (scan_byte(text, 0) == '/') /* a link without its origin */
        s.url_end = scan_while(text, 0, is_url_byte);
    if (name_ends_with(key, "authorization") ||
        (is_named(key, secret_names) && scan_while(text, 0, is_member_byte) == text.len))
        at = cut_named(&s, key, 0, is_member_byte);
    while (at < text.len)
        at = isalnum(scan_byte(text, at)) ? take_word(&s, at) : take_other(&s, at);
}
