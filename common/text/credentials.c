#include "common/text/credentials.h"

#include "common/text/credential_names.h"
#include "common/text/credential_shapes.h"
#include "common/text/credential_values.h"

#define MIN_WHOLE_BYTES 4 /* less is a flag, such as 1 or "yes" */
#define MIN_NAMED_BYTES 8
#define MIN_BEARER_BYTES 16
#define MAX_SEPARATOR_BYTES 6

static const char *const schemes[] = {"bearer", "basic", "token", "dpop", "apikey", "ssws", NULL};

struct search {
    struct str text;
    struct cuts *cuts;
    bool is_handle;
    size_t url_end; /* of the latest URL */
};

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

static int is_password_byte(int byte)
{
    return byte > ' ' && !scan_is_one_of(byte, "\"'`\\,;()<>");
}

static int is_parameter_byte(int byte)
{
    return is_url_byte(byte) && !scan_is_one_of(byte, "&#'`\\)");
}

/* For a value whose name leaves no doubt. */
static bool cut_whole(struct search *s, size_t start, size_t end, size_t min_bytes)
{
    if (end - start < min_bytes || credential_values_is_stand_in(scan_part(s->text, start, end)))
        return false;
    cuts_add(s->cuts, start, end);
    return true;
}

/* Cuts the value that starts here if it looks secret. Like the others, returns where to go on. */
static size_t cut_value(struct search *s, size_t at, byte_test *alphabet, size_t min_bytes)
{
    struct str sample = scan_part(s->text, at, at + CREDENTIAL_SAMPLE_BYTES);
    size_t end;

    sample.len = scan_while(sample, 0, alphabet);
    if (sample.len < min_bytes || !credential_values_look_random(sample) ||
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

static size_t cut_named(struct search *s, unsigned name, size_t value, byte_test *alphabet)
{
    if (name & NAME_AUTHORIZATION)
        return cut_after_scheme(s, value);
    return name & NAME_SECRET ? cut_value(s, value, alphabet, MIN_NAMED_BYTES) : value;
}

/* A quote that ends a prompt, as in ask("Password: "), opens no value. */
static size_t cut_quoted(struct search *s, size_t quote)
{
    int closer = scan_byte(s->text, quote);
    size_t end = quote + 1;

    if (scan_is_one_of(scan_byte(s->text, end), " ),;"))
        return quote;
    while (end < s->text.len && s->text.data[end] != closer && s->text.data[end] != '\n')
        end += s->text.data[end] == '\\' ? 2 : 1;
    if (scan_byte(s->text, end) != closer || !cut_whole(s, quote + 1, end, MIN_WHOLE_BYTES))
        return quote;
    return end;
}

/* In prose more words follow, and in code it is a call, or a variable that is named likewise. */
static size_t cut_bare_password(struct search *s, size_t at)
{
    struct str sample = scan_part(s->text, at, at + CREDENTIAL_SAMPLE_BYTES);
    bool ends_line;
    size_t end;
    int next;

    sample.len = scan_while(sample, 0, is_password_byte);
    next = scan_byte(s->text, at + sample.len);
    ends_line = !next || next == '\r' || next == '\n';
    if ((!ends_line && s->text.data[at - 1] != '=') || next == '(' ||
        (credential_names_classify(sample) & NAME_PASSWORD) ||
        credential_values_is_stand_in(sample))
        return at;
    end = scan_while(s->text, at, is_password_byte);
    return cut_whole(s, at, end, MIN_NAMED_BYTES) ? end : at;
}

/* `at` is just after the `=` or `:`. */
static size_t cut_assigned(struct search *s, unsigned name, size_t at)
{
    size_t value = scan_while(s->text, at, isblank);
    size_t end = value;

    if (!scan_is_one_of(scan_byte(s->text, value), "\"'"))
        end = name & NAME_PASSWORD ? cut_bare_password(s, value) : value;
    else if (name & (NAME_PASSWORD | NAME_ONLY_SECRET))
        end = cut_quoted(s, value);
    return end > value ? end : at;
}

/* As in a header, a settings file, or JSON within a string. */
static size_t cut_after_word(struct search *s, size_t start, size_t end)
{
    struct str word = scan_part(s->text, start, end);
    struct str between = scan_part(s->text, end, end + MAX_SEPARATOR_BYTES);

    between.len = scan_while(between, 0, is_separator);
    for (size_t i = 0; i < between.len; i++) {
        if (between.data[i] == '=' || (between.data[i] == ':' && !scan_has(s->text, end, "://"))) {
            unsigned name = credential_names_classify(word);
            size_t next = cut_assigned(s, name, end + i + 1);

            return next > end + i + 1 ? next : cut_named(s, name, end + between.len, is_value_byte);
        }
    }
    if (between.len && word.len == strlen("bearer") && scan_has_nocase(word, 0, "bearer"))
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

/* Also of a URL that is percent-encoded within another. */
static size_t cut_parameter(struct search *s, size_t start, size_t end)
{
    bool is_encoded = scan_has(s->text, end, "%3D") || scan_has(s->text, end, "%3d");
    size_t value = end + (is_encoded ? strlen("%3D") : 1);

    if ((!is_encoded && scan_byte(s->text, end) != '=') ||
        !(credential_names_classify(scan_part(s->text, start, end)) & NAME_PARAMETER))
        return end;
    for (end = value; is_parameter_byte(scan_byte(s->text, end)); end++)
        if (is_encoded && scan_has(s->text, end, "%26"))
            break;
    cut_whole(s, value, end, 1);
    return end;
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
    size_t enough = at + CREDENTIAL_MIN_SHAPE_BYTES;
    size_t end = scan_while(scan_part(s->text, 0, enough), at, credential_is_word_byte);

    if (end == enough || scan_byte(s->text, end) == '.') {
        size_t shape_end = match_shapes(s, at);

        if (shape_end > at) {
            cuts_add(s->cuts, at, shape_end);
            return shape_end;
        }
        end = scan_while(s->text, end, credential_is_word_byte);
    }
    if (at < s->url_end || (at && (s->text.data[at - 1] == '?' || s->text.data[at - 1] == '&'))) {
        size_t next = cut_parameter(s, at, end);

        if (next > end || at < s->url_end)
            return next;
    }
    return cut_after_word(s, at, end);
}

static size_t take_other(struct search *s, size_t at)
{
    size_t end = s->text.data[at] == '-' ? credential_shapes_private_key(s->text, at) : at;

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
    unsigned name = text.len < MIN_WHOLE_BYTES ? 0 : credential_names_classify(key);
    size_t at = 0;

    if ((name & NAME_ONLY_SECRET) && cut_whole(&s, 0, text.len, MIN_WHOLE_BYTES))
        return;
    if (text.len < MIN_NAMED_BYTES)
        return;
    if ((name & NAME_PASSWORD) && scan_while(text, 0, is_member_byte) == text.len &&
        *text.data != '/' && cut_whole(&s, 0, text.len, MIN_NAMED_BYTES))
        return;
    s.is_handle = scan_has(text, 0, "eyJ") && (name & NAME_HANDLE);
    if (scan_byte(text, 0) == '/') /* a link without its origin */
        s.url_end = scan_while(text, 0, is_url_byte);
    if ((name & NAME_AUTHORIZATION) ||
        ((name & NAME_SECRET) && scan_while(text, 0, is_member_byte) == text.len))
        at = cut_named(&s, name, 0, is_member_byte);
    while (at < text.len)
        at = isalnum(scan_byte(text, at)) ? take_word(&s, at) : take_other(&s, at);
}
