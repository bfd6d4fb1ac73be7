#include "cli/openapi/bundle.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <curl/curl.h>

#include "cli/exits.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/http/client.h"
#include "common/http/url.h"
#include "common/json/flaws.h"

#define MAX_DOCUMENTS 5000
#define MAX_DEPTH 128
#define MAX_VALUES 4000000
#define FETCH_SECONDS 60 /* for all of a description's documents together */
#define CONNECT_SECONDS 10
#define REFERENCE_BUCKETS 4093

struct document {
    struct document *next;
    const char *location; /* a URL, or a path without links or dots */
    const char *label;    /* for messages: the path as it was reached, or the URL without a query */
    const cJSON *root;
    const struct error *problem;
};

/* Where a $ref was written. Those of the root document are not listed. */
struct reference {
    struct reference *next;
    const char *text;
    const struct document *document;
};

struct bundle {
    struct arena *arena;
    const struct document *root;
    struct document *newest;
    size_t count;
    size_t bytes_left;
    size_t values_left;
    struct http_client *http; /* NULL for a description in files */
    int64_t fetch_ms_left;
    const struct error *outage;
    cJSON *flaws;
    struct reference *references[REFERENCE_BUCKETS];
};

bool openapi_is_url(const char *location)
{
    return !strncasecmp(location, "http://", strlen("http://")) ||
           !strncasecmp(location, "https://", strlen("https://"));
}

static const struct error *fetch(struct bundle *bundle, const struct document *document,
                                 struct str *out)
{
    const struct http_call call = {
        .url = document->location,
        .headers = LIST("Accept: application/json, application/yaml, */*;q=0.5"),
        .max_reply_bytes = bundle->bytes_left,
        .timeout_ms = (int)bundle->fetch_ms_left,
        .connect_timeout_ms = CONNECT_SECONDS * 1000,
        .repeatable = true,
    };
    int64_t started_ms = clock_ms();
    const struct error *error;
    struct http_reply reply;

    if (bundle->fetch_ms_left <= 0)
        return error_say(bundle->arena, &error_no_answer,
                         "the description takes over %d s to fetch", FETCH_SECONDS);
    error = http_send(bundle->http, bundle->arena, &call, &reply);
    bundle->fetch_ms_left -= clock_ms() - started_ms;
    if (error)
        return error_say(
            bundle->arena, error_is(error, &error_http_too_large) ? &error_setup : &error_no_answer,
            "cannot fetch %s: %s", document->label, error->cause ? error->cause : error->message);
    if (status_means_no_answer(reply.status))
        return error_say(bundle->arena, &error_no_answer, "cannot fetch %s: it answered %d",
                         document->label, reply.status);
    if (reply.status != 200)
        return error_say(bundle->arena, &error_setup, "cannot fetch %s: it answered %d; %s",
                         document->label, reply.status,
                         reply.status / 100 == 3 ? "give the URL that it redirects to"
                                                 : "correct the URL, or save it as a file");
    *out = reply.body;
    return NULL;
}

/* libyaml reads UTF-16 and most JSON too, but far more slowly. */
static const struct error *parse(const struct bundle *bundle, const char *label, struct str text,
                                 bool *is_flawed, cJSON **out)
{
    struct json_limits limits = {.depth = MAX_DEPTH, .values = bundle->values_left};
    struct str content = str_trim(utf8_without_bom(text));
    const struct error *error;

    if (!content.len)
        return error_say(bundle->arena, &error_setup, "%s: the file is empty", label);
    if (content.data[0] == '<')
        return error_say(bundle->arena, &error_setup,
                         "%s is a web page or XML; give the JSON or YAML that it shows", label);
    if (content.data[0] != '{')
        return yaml_parse_flawed(bundle->arena, label, text, limits, is_flawed, out);
    error = json_parse_flawed(bundle->arena, utf8_without_bom(text), limits, is_flawed, out);
    if (!error)
        return NULL;
    /* YAML may start with a brace too, but would read a slip in a JSON file as text. */
    if (!text_ends_with(label, ".json") &&
        !yaml_parse_flawed(bundle->arena, label, text, limits, is_flawed, out))
        return NULL;
    return error_say(bundle->arena, &error_setup, "%s: %s", label, error->message);
}

static size_t bucket_of(const char *text)
{
    return (uintptr_t)text % REFERENCE_BUCKETS;
}

static void take_stock(struct bundle *bundle, const struct document *document, const cJSON *value)
{
    const char *text = document == bundle->root ? NULL : json_get_text(value, "$ref");
    struct reference *reference = text ? ARENA_NEW(bundle->arena, struct reference) : NULL;
    const cJSON *child;

    if (reference) {
        *reference = (struct reference){bundle->references[bucket_of(text)], text, document};
        bundle->references[bucket_of(text)] = reference;
    }
    if (bundle->values_left)
        bundle->values_left--;
    cJSON_ArrayForEach(child, value)
        take_stock(bundle, document, child);
}

static const struct document *document_of(const struct bundle *bundle, const char *text)
{
    for (const struct reference *found = bundle->references[bucket_of(text)]; found;
         found = found->next)
        if (found->text == text)
            return found->document;
    return bundle->root;
}

static const struct error *read_document(struct bundle *bundle, struct document *document)
{
    bool is_flawed = false;
    struct str text;
    cJSON *root = NULL;

    TRY(bundle->http ? fetch(bundle, document, &text)
                     : file_read(bundle->arena, document->label, bundle->bytes_left, &text));
    bundle->bytes_left -= text.len;
    TRY(parse(bundle, document->label, text, &is_flawed, &root));
    document->root =
        is_flawed ? json_settle(bundle->arena, document->label, root, bundle->flaws) : root;
    take_stock(bundle, document, document->root);
    return error_if_arena_failed(bundle->arena);
}

/* One spelling for each file, so that it is read once and a cycle through it is seen. */
static const char *identify(const struct bundle *bundle, const char *location)
{
    char *real = bundle->http ? NULL : realpath(location, NULL);

    return real && arena_own(bundle->arena, real, free) ? real : location;
}

static const struct error *find_or_read(struct bundle *bundle, const char *location,
                                        const struct document **out)
{
    const char *identity = identify(bundle, location);
    struct document *document = bundle->newest;
    struct str rest = str_of(location);

    while (document && !text_equal(document->location, identity))
        document = document->next;
    if (!document) {
        if (bundle->count++ >= MAX_DOCUMENTS)
            return error_say(bundle->arena, &error_setup, "the description has more than %d files",
                             MAX_DOCUMENTS);
        document = ARENA_NEW(bundle->arena, struct document);
        if (!document)
            return &error_no_memory;
        *document = (struct document){
            .next = bundle->newest,
            .location = identity,
            /* A query may hold a token. */
            .label = bundle->http ? str_copy(bundle->arena, str_cut(&rest, '?')) : location,
        };
        bundle->newest = document;
        bundle->root = bundle->root ? bundle->root : document;
        document->problem = read_document(bundle, document);
        if (!bundle->outage && document->problem && error_is(document->problem, &error_no_answer))
            bundle->outage = document->problem;
    }
    *out = document;
    return document->problem;
}

const struct error *bundle_open(struct arena *arena, const char *location, struct bundle **out,
                                const cJSON **root)
{
    struct bundle *bundle = ARENA_NEW(arena, struct bundle);
    const struct document *document = NULL;
    struct url url;

    if (!bundle)
        return &error_no_memory;
    bundle->arena = arena;
    bundle->flaws = json_new_array(arena);
    bundle->bytes_left = OPENAPI_MAX_BYTES;
    bundle->values_left = MAX_VALUES;
    bundle->fetch_ms_left = (int64_t)FETCH_SECONDS * 1000;
    if (openapi_is_url(location)) {
        if (!url_parse(arena, location, &url))
            return error_say(arena, &error_setup,
                             "the description's URL must be ASCII, without spaces or a password");
        TRY(http_client_new(arena, &bundle->http));
    }
    TRY(find_or_read(bundle, location, &document));
    *out = bundle;
    *root = document->root;
    return NULL;
}

const cJSON *openapi_flaws(const struct openapi *api)
{
    return api->bundle->flaws;
}

const struct error *openapi_outage(const struct openapi *api)
{
    return api->bundle->outage;
}

/* RFC 3986 section 5. NULL if the result is no http or https URL. */
static const char *join_url(struct arena *arena, const char *base, const char *relative)
{
    CURLU *handle = curl_url();
    const char *result = NULL;
    char *joined = NULL;

    if (handle && curl_url_set(handle, CURLUPART_URL, base, 0) == CURLUE_OK &&
        curl_url_set(handle, CURLUPART_URL, relative, 0) == CURLUE_OK &&
        curl_url_get(handle, CURLUPART_URL, &joined, 0) == CURLUE_OK && openapi_is_url(joined))
        result = str_copy(arena, str_of(joined));
    curl_free(joined);
    curl_url_cleanup(handle);
    return result;
}

const char *bundle_absolute_url(const struct bundle *bundle, const char *url)
{
    if (openapi_is_url(url))
        return url;
    return bundle->http ? join_url(bundle->arena, bundle->root->location, url) : NULL;
}

/* Whoever serves a description must not steer us to a file, or to another server. */
static const struct error *locate_url(const struct bundle *bundle, const struct document *from,
                                      const char *relative, const char **out)
{
    struct url base;
    struct url url;

    *out = join_url(bundle->arena, from->location, relative);
    if (!*out || !url_parse(bundle->arena, *out, &url) ||
        !url_parse(bundle->arena, from->location, &base) || !text_equal(url.origin, base.origin))
        return error_say(bundle->arena, &error_setup,
                         "a fetched description may refer only to its own server");
    return NULL;
}

static const struct error *locate_file(const struct bundle *bundle, const struct document *from,
                                       const char *relative, const char **out)
{
    const char *path;
    struct stat status;

    if (strstr(relative, "://"))
        return error_say(bundle->arena, &error_setup,
                         "a file may refer only to files; save that one beside it");
    *out = file_beside(bundle->arena, from->label,
                       percent_decode(bundle->arena, str_of(relative), &path) ? path : relative);
    /* Reading a pipe or a terminal would never end. */
    if (stat(*out, &status) == 0 && !S_ISREG(status.st_mode))
        return error_say(bundle->arena, &error_setup, "%s is not a plain file", *out);
    return NULL;
}

const struct error *bundle_document_for(struct bundle *bundle, const char *reference,
                                        const cJSON **root, const char **label)
{
    const struct document *document = document_of(bundle, reference);
    const char *relative =
        str_copy(bundle->arena, (struct str){reference, strcspn(reference, "#")});
    const char *location = NULL;

    if (*relative) {
        TRY((bundle->http ? locate_url : locate_file)(bundle, document, relative, &location));
        TRY(find_or_read(bundle, location, &document));
    }
    *root = document->root;
    *label = document->label;
    return NULL;
}
