#include "services/report-api/data/rows.h"

#include "common/base/buf.h"
#include "common/base/utf8.h"
#include "services/report-api/data/domain.h"

#define MAX_QUOTED_CHARS 60
#define ASK_FOR_ORDER "; give dmy or mdy as --date-order, or as date_order in the API"

static const struct error *read_name(struct arena *arena, const char *field, const cJSON *value,
                                     const char **out)
{
    struct str name = utf8_trim(str_of(json_text(value)));

    *out = str_copy(arena, name);
    if (!*utf8_label(arena, *out, 1) || utf8_has_controls(name))
        return error_say(
            arena, &error_invalid,
            "%s must not be blank, or have a line break, tab or other control character", field);
    return NULL;
}

const struct error *row_read_brand(const struct row_rules *rules, struct arena *arena,
                                   const cJSON *given, cJSON **out)
{
    const cJSON *given_aliases = json_get(given, "aliases");
    cJSON *aliases = json_kind(given_aliases) == JSON_ARRAY ? json_new_array(arena) : NULL;
    const cJSON *alias;
    const char *name;

    TRY(body_check(rules->bodies, arena, BODY_BRAND, given));
    cJSON_ArrayForEach(alias, given_aliases) {
        TRY(read_name(arena, "an alias", alias, &name));
        if (!json_has_text(aliases, name))
            json_add(arena, aliases, J_TEXT(NULL, name));
    }
    TRY(read_name(arena, "name", json_get(given, "name"), &name));
    *out = JSON(arena, J_TEXT("name", name), J_VALUE("aliases", aliases),
                J_VALUE("is_own", json_get(given, "is_own")));
    return NULL;
}

/* A string as it is, or a number without any exponent or ".0". */
static const char *plain_text(struct arena *arena, const cJSON *value)
{
    int64_t whole;

    if (json_int(value, &whole))
        return text_from_int(arena, whole);
    return json_number_text(value) ? json_number_text(value) : json_text(value);
}

static const struct error *read_time(const struct row_rules *rules, struct arena *arena,
                                     const cJSON *value, const char **out)
{
    const char *text = plain_text(arena, value);
    int64_t us;
    const struct error *error = moment_parse(text, rules->date_order, &us);

    if (error)
        return error_say(arena, &error_invalid, "time \"%s\" %s%s",
                         utf8_label(arena, text, MAX_QUOTED_CHARS), error->message,
                         error == &error_ambiguous_date ? ASK_FOR_ORDER : "");
    *out = moment_print(arena, us);
    return NULL;
}

static const struct error *read_domains(struct arena *arena, const char *const *urls,
                                        const char **out)
{
    struct buf domains = buf_new(arena);

    for (size_t i = 0; urls && urls[i]; i++) {
        const char *domain = domain_of(arena, urls[i]);

        if (!domain)
            return error_say(arena, &error_invalid, "cited_urls[%zu] is not a web address", i);
        if (!text_has_word(buf_text(&domains), domain))
            buf_format(&domains, "%s%s", domains.len ? " " : "", domain);
    }
    *out = buf_text(&domains);
    return NULL;
}

/* Stored, to recognize an answer that is loaded again. So what goes into it may never change. */
static const char *fingerprint(struct arena *arena, const cJSON *given, const char *engine,
                               const char *time)
{
    const char *id = plain_text(arena, json_get(given, "id"));

    return sha256_hex(arena,
                      str_of(list_key(arena, LIST(engine, time, json_get_text(given, "prompt"),
                                                  json_get_text(given, "text"), id ? id : ""))));
}

const struct error *row_read_answer(const struct row_rules *rules, struct arena *arena,
                                    const cJSON *given, cJSON **out)
{
    const cJSON *urls = json_get(given, "cited_urls");
    const char *domains;
    const char *engine;
    const char *time;

    TRY(body_check(rules->bodies, arena, BODY_ANSWER, given));
    TRY(read_name(arena, "engine", json_get(given, "engine"), &engine));
    TRY(read_time(rules, arena, json_get(given, "time"), &time));
    TRY(read_domains(arena, json_text_list(arena, urls), &domains));
    *out = JSON(
        arena, J_TEXT("engine", engine), J_VALUE("prompt", json_get(given, "prompt")),
        J_VALUE("body", json_get(given, "text")), J_TEXT("answered_at", time),
        J_VALUE("cited_urls", urls), J_TEXT("cited_domains", domains),
        J_BOOL("is_synthetic", json_get_bool_or(given, "is_synthetic", false)),
        J_TEXT("fingerprint", fingerprint(arena, given, utf8_fold(arena, str_of(engine)), time)));
    return NULL;
}
