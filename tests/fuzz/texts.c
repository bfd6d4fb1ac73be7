/* The small parsers of text. The first letter of the first line says what follows it:
 *
 *     basic     lines of a client's id, its secret, an Authorization header and a form
 *     clerk     a line of signing secrets, and a webhook's request
 *     words     what search splits
 *     mentions  two lines of brands' names, and a text
 *     env       a file of variables */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/hmac.h>
#include <utf8proc.h>

#include "cli/doctor/env_file.h"
#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/http/router.h"
#include "services/gateway/oauth/client_auth.h"
#include "services/gateway/oauth/errors.h"
#include "services/gateway/tools/search_words.h"
#include "services/job-worker/fold.h"
#include "services/job-worker/mention.h"
#include "services/report-api/clerk/signature.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/outside.h"
#include "tests/fuzz/support/wire.h"

#define MAX_CLIENT_ID_BYTES 512
#define CLERK_KEY "the webhook's signing key"
#define CLERK_TOLERANCE_SECONDS 300
#define MAX_WORDS 64
#define MAX_SORTED_MARKS 30
#define ENV_PATH ".env"

/* Basic credentials */

__typeof__(clients_find) real_find ITSELF(clients_find);
__typeof__(clients_find) find_listed IN_PLACE_OF(clients_find);

/* Any other client is in a database, or on a website. */
const struct error *find_listed(struct request *req, const char *id, enum client_purpose purpose,
                                struct client *out)
{
    if (!config_client(config_of(req), id))
        return &oauth_invalid_client;
    return real_find(req, id, purpose, out);
}

static bool authenticates(struct arena *arena, const struct listed_client *client,
                          const char *header, const char *body)
{
    static const struct route route = {.path = "/oauth/token"};
    const struct listed_client clients[] = {*client, {0}};
    const struct config config = {.public_url = "https://gateway.example", .clients = clients};
    struct gateway gateway = {.config = &config};
    const char *head = text_format(arena, "POST / HTTP/1.1\r\nAuthorization: %s\r\n\r\n", header);
    struct request *req = wire_request(arena, str_of(head), &gateway);
    struct authenticated_client found;
    const struct error *error;
    struct form form;

    if (!req || form_parse(arena, str_of(body), &form))
        return false;
    req->route = &route;
    error = client_authenticate(req, &form, &found);
    HOLDS(error ? error->status / 100 == 4 : found.proved);
    return !error;
}

static const char *basic(struct arena *arena, const char *id, const char *secret)
{
    const char *pair = TEXT_JOIN(arena, percent_encode(arena, str_of(id)), ":", secret);

    return TEXT_JOIN(arena, "Basic ", base64_encode(arena, str_of(pair)));
}

static void check_basic(struct arena *arena, struct str input)
{
    const char *id = fuzz_text_line(arena, &input);
    const char *secret = fuzz_text_line(arena, &input);
    const char *header = fuzz_text_line(arena, &input);
    const char *body = fuzz_text_line(arena, &input);
    const char *escaped = percent_encode(arena, str_of(secret));
    const struct listed_client client = {.id = id, .secret = {secret}};
    /* No input is long enough to hold this secret. */
    const struct listed_client unguessed = {.id = id,
                                            .secret = {text_format(arena, "%s%9000s", secret, "")}};
    bool is_usable = text_is_printable(id) && strlen(id) <= MAX_CLIENT_ID_BYTES && *secret &&
                     utf8_is_text(str_of(secret));

    HOLDS(!authenticates(arena, &unguessed, header, body));
    HOLDS(!authenticates(arena, &unguessed, basic(arena, id, secret), body));
    HOLDS(authenticates(arena, &client, basic(arena, id, secret), "") == is_usable);
    HOLDS(authenticates(arena, &client, basic(arena, id, escaped), "") == is_usable);
    HOLDS(!authenticates(arena, &client, basic(arena, id, TEXT_JOIN(arena, escaped, "%00")), ""));
    HOLDS(!authenticates(arena, &client, basic(arena, TEXT_JOIN(arena, id, "x"), escaped),
                         FORM(arena, {"client_id", id})) ||
          !*id);
}

/* Clerk's signatures */

static const struct clerk_keys *keys_of(struct arena *arena, const char *secrets)
{
    const struct clerk_keys *keys;

    outside_set_variables(arena, JSON(arena, J_TEXT(CLERK_SECRET_VARIABLE, secrets)));
    return clerk_keys_from_env(arena, &keys) ? NULL : keys;
}

static const char *signature_of(struct arena *arena, const char *content)
{
    unsigned char mac[SHA256_BYTES];

    HOLDS(HMAC(EVP_sha256(), CLERK_KEY, strlen(CLERK_KEY), (const unsigned char *)content,
               strlen(content), mac, NULL));
    return TEXT_JOIN(arena, "v1,", base64_encode(arena, (struct str){(char *)mac, sizeof(mac)}));
}

static bool is_taken(struct arena *arena, const struct clerk_keys *keys, const char *head,
                     const char *body)
{
    struct request *req = wire_request(arena, str_of(TEXT_JOIN(arena, head, body)), NULL);
    struct str taken;

    if (!req || clerk_read_signed(req, keys, &taken))
        return false;
    HOLDS(str_is(taken, body));
    return true;
}

/* The request is tried as it is, and then with a true signature after those that it has. */
static void check_clerk(struct arena *arena, struct str input)
{
    const char *ours = TEXT_JOIN(arena, "whsec_", base64_encode(arena, str_of(CLERK_KEY)));
    const struct clerk_keys *keys =
        keys_of(arena, TEXT_JOIN(arena, fuzz_text_line(arena, &input), ",", ours));
    struct request *req = wire_request(arena, input, NULL);
    const char *id = req ? str_of(request_header(req, "svix-id")).data : "";
    const char *time = req ? str_of(request_header(req, "svix-timestamp")).data : "";
    const char *signature;
    const char *head;
    struct str body;
    int64_t sent_at;
    bool is_timely = str_to_int(str_of(time), INT64_MAX, &sent_at) &&
                     llabs(sent_at - OUTSIDE_UNIX_TIME) <= CLERK_TOLERANCE_SECONDS;

    keys = keys ? keys : keys_of(arena, ours);
    HOLDS(keys);
    if (!keys || !req)
        return;
    if (!clerk_read_signed(req, keys, &body))
        HOLDS(is_timely &&
              strstr(request_header(req, "svix-signature"),
                     signature_of(arena, TEXT_JOIN(arena, id, ".", time, ".", body.data))));
    req = wire_request(arena, input, NULL);
    if (!req || request_body(req, (struct body_limit){.bytes = input.len}, &body))
        return;
    signature = signature_of(arena, TEXT_JOIN(arena, id, ".", time, ".", body.data));
    head = text_format(
        arena,
        "POST / HTTP/1.1\r\nsvix-id: %s\r\nsvix-timestamp: %s\r\nsvix-signature: %s %s\r\n\r\n", id,
        time, str_of(request_header(req, "svix-signature")).data, signature);
    HOLDS(is_taken(arena, keys, head, body.data) == is_timely);
    HOLDS(!is_taken(arena, keys, head, TEXT_JOIN(arena, body.data, " ")));
}

/* Search's words */

/* In room for exactly `max` of them. Each is given with its kind, and followed by a space. */
static const char *words_of(struct arena *arena, const char *text, size_t max)
{
    struct search_word *words = ARENA_ARRAY(arena, struct search_word, max);
    size_t count = words ? search_words(arena, text, words, max) : 0;
    struct buf all = buf_new(arena);

    HOLDS(count <= max);
    for (size_t i = 0; i < count; i++) {
        struct str word = {words[i].text, strnlen(words[i].text, SEARCH_WORD_BYTES)};

        HOLDS(word.len && word.len < SEARCH_WORD_BYTES && utf8_is_text(word));
        HOLDS(words[i].capitals <= word.len && (i > 1 || words[i].kind == WORD_PLAIN));
        for (const unsigned char *at = (const unsigned char *)word.data; *at; at++)
            HOLDS(!isascii(*at) || islower(*at) || isdigit(*at));
        buf_format(&all, "%d%s ", (int)words[i].kind, word.data);
    }
    return buf_text(&all);
}

static void check_words(struct arena *arena, const char *text)
{
    const char *words = words_of(arena, text, MAX_WORDS);
    const char *decomposed = arena_own(arena, utf8proc_NFD((const utf8proc_uint8_t *)text), free);

    HOLDS(text_starts_with(words, words_of(arena, text, 1 + strlen(text) % MAX_WORDS)));
    HOLDS(text_equal(words_of(arena, decomposed, MAX_WORDS), words));
    /* This also takes ASCII the long way. */
    HOLDS(text_equal(words_of(arena, TEXT_JOIN(arena, "http://a.example/b — ", text), MAX_WORDS),
                     words));
}

/* Folding and mentions */

/* With a space for each character that counts as one, and no curly apostrophe. */
static const char *plainly_spaced(struct arena *arena, struct str text)
{
    struct buf out = buf_new(arena);

    for (size_t at = 0, len; at < text.len; at += len ? len : 1) {
        struct str one = {text.data + at, text.len - at};

        len = one.len = utf8_char_bytes(one);
        buf_add_str(&out,
                    !utf8_trim(one).len || (unsigned char)*one.data < ' ' ? str_of(" ") : one);
    }
    return text_replace(arena, buf_text(&out), "’", "'");
}

/* It gives what utf8proc makes of the whole text at once. */
static void check_fold(struct arena *arena, struct str text, const struct folded *folded)
{
    size_t room = 4 * text.len + 1;
    utf8proc_int32_t *codes = ARENA_ARRAY(arena, utf8proc_int32_t, room);
    utf8proc_ssize_t count = utf8proc_decompose(
        (const utf8proc_uint8_t *)plainly_spaced(arena, text), 0, codes,
        codes ? (utf8proc_ssize_t)room : 0,
        UTF8PROC_NULLTERM | UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE | UTF8PROC_IGNORE);
    size_t marks = 0;
    size_t len = 0;

    for (utf8proc_ssize_t i = 0; codes && i < count; i++) {
        marks = utf8proc_get_property(codes[i])->combining_class ? marks + 1 : 0;
        if (marks > MAX_SORTED_MARKS)
            return;
        if (codes[i] != ' ' || (len && codes[len - 1] != ' '))
            codes[len++] = codes[i];
    }
    len -= len && codes[len - 1] == ' ';
    HOLDS(folded->len == len && folded->codes[len] == 0);
    for (size_t i = 0; i < len; i++)
        HOLDS((utf8proc_int32_t)folded->codes[i] == codes[i]);
}

static uint64_t brands_in(struct mentions *mentions, struct str text)
{
    uint64_t brands = 0;

    HOLDS(!mentions_find(mentions, text, &brands));
    return brands;
}

static bool has_ascii_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++)
        if ((at == text || !isalnum(at[-1])) && !isalnum(at[strlen(word)]))
            return true;
    return false;
}

static void check_brand(struct arena *arena, struct mentions *mentions, size_t brand,
                        const char *name, struct str text)
{
    const char *plain = str_copy(arena, text);
    bool is_found = brands_in(mentions, text) >> brand & 1;
    struct folded folded_name = {0};
    struct folded folded_text = {0};

    if (fold(arena, str_of(name), &folded_name) || fold(arena, text, &folded_text))
        return;
    check_fold(arena, str_of(name), &folded_name);
    HOLDS(!is_found || wcsstr(folded_text.codes, folded_name.codes));
    if (text_is_made_of(name, STR_ALPHANUMERIC, SIZE_MAX) && str_is(text, plain) &&
        text_is_printable(plain) && !strpbrk(plain, "+#"))
        HOLDS(is_found == has_ascii_word(plain, name));
    is_found = brands_in(mentions, str_of(TEXT_JOIN(arena, plain, " ", name, " z"))) >> brand & 1;
    HOLDS(is_found == (folded_name.len > 0));
}

static void check_mentions(struct arena *arena, struct str input)
{
    const char *first = fuzz_text_line(arena, &input);
    const char *last = fuzz_text_line(arena, &input);
    struct mentions *mentions = mentions_new(arena);
    struct folded folded = {0};
    uint64_t brands;

    if (!mentions || mentions_add_name(mentions, 0, first) ||
        mentions_add_name(mentions, MENTION_MAX_BRANDS - 1, last) || fold(arena, input, &folded))
        return;
    check_fold(arena, input, &folded);
    brands = brands_in(mentions, input);
    check_brand(arena, mentions, 0, first, input);
    check_brand(arena, mentions, MENTION_MAX_BRANDS - 1, last, input);
    /* Longer texts have been through its memory since. */
    HOLDS(brands_in(mentions, input) == brands);
}

/* Files of variables */

static const struct error *load(struct arena *arena, struct str text, cJSON *variables)
{
    static struct outside_file files[2];

    files[0] = (struct outside_file){ENV_PATH, text};
    outside_set_files(files);
    outside_set_variables(arena, variables);
    return env_file_load(arena, ENV_PATH);
}

/* The same variables, in the opposite order. */
static struct str written_out(struct arena *arena, const cJSON *variables)
{
    const char *text = "";
    const cJSON *variable;

    cJSON_ArrayForEach(variable, variables) {
        const char *value = json_text(variable);
        char quote = strchr(value, '\'') ? '"' : '\'';

        text = strchr(value, quote) ? text_format(arena, "%s=%s\n%s", variable->string, value, text)
                                    : text_format(arena, "%s=%c%s%c\n%s", variable->string, quote,
                                                  value, quote, text);
    }
    return str_of(text);
}

static void check_env(struct arena *arena, struct str input)
{
    cJSON *variables = json_new_object(arena);
    cJSON *again = json_new_object(arena);
    cJSON *given = JSON(arena, J_TEXT("KEY", "kept"), J_TEXT("URL_FILE", "kept"));
    const struct error *error = load(arena, input, variables);
    const char *text = str_copy(arena, input);
    const cJSON *variable;

    /* The file holds secrets. */
    HOLDS(
        !error || text_equal(error->message, ENV_PATH " is not UTF-8 text") ||
        text_matches(error->message, ENV_PATH ":*: this is not NAME=value") ||
        text_matches(error->message, ENV_PATH ":*: put this value on one line, in single quotes"));
    cJSON_ArrayForEach(variable, variables)
        HOLDS(text_is_made_of(variable->string, STR_ALPHANUMERIC "_", SIZE_MAX) &&
              strstr(text, json_text(variable)) && !strpbrk(json_text(variable), "\r\n"));
    HOLDS(!load(arena, written_out(arena, variables), again));
    HOLDS(text_equal(json_print_canonical(arena, again), json_print_canonical(arena, variables)));
    /* What the environment has wins, in either of a setting's two forms. */
    HOLDS(!load(arena, input, given) == !error);
    HOLDS(text_equal(json_get_text(given, "KEY"), "kept") && !json_get(given, "KEY_FILE"));
    HOLDS(text_equal(json_get_text(given, "URL_FILE"), "kept") && !json_get(given, "URL"));
}

void fuzz(struct arena *arena, struct str input)
{
    char selector = *fuzz_text_line(arena, &input);

    if (selector == 'b')
        check_basic(arena, input);
    else if (selector == 'c')
        check_clerk(arena, input);
    else if (selector == 'w')
        check_words(arena, utf8_repair(arena, str_copy(arena, input)));
    else if (selector == 'm')
        check_mentions(arena, input);
    else if (selector == 'e')
        check_env(arena, input);
}
