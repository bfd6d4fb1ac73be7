/* A config, and after a line of "%%%" a lock, read as each program reads them. */
#include "common/config/config.h"

#include <string.h>

#include "common/base/asset.h"
#include "common/base/utf8.h"
#include "common/config/rules_lock.h"
#include "common/http/url.h"
#include "services/gateway/tools/catalog.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/outside.h"

#define CONFIG_PATH "tenantgate.yaml"
#define LOCK_PATH "tenantgate.lock"
#define DIVIDER "\n%%%\n"

/* To read and compile the config's own schema takes far longer than all else, so that is done once.
 */
static const cJSON *own_source;
static const struct schema *own_schema;

__typeof__(json_parse_object) real_parse ITSELF(json_parse_object);
__typeof__(json_parse_object) parse_once IN_PLACE_OF(json_parse_object);
__typeof__(schema_compile) real_compile ITSELF(schema_compile);
__typeof__(schema_compile) compile_once IN_PLACE_OF(schema_compile);

const struct error *parse_once(struct arena *arena, struct str text, const cJSON **out)
{
    if (text.data != asset_text("common/config/tenantgate.schema.json"))
        return real_parse(arena, text, out);
    if (!own_source) {
        SET_UP(real_parse(fuzz_lasting_arena(), text, &own_source));
        SET_UP(real_compile(fuzz_lasting_arena(), own_source, &own_schema));
    }
    *out = own_source;
    return NULL;
}

const struct error *compile_once(struct arena *arena, const cJSON *root, const struct schema **out)
{
    *out = own_schema;
    return root == own_source ? NULL : real_compile(arena, root, out);
}

static void check_error(const struct error *error)
{
    HOLDS(*error->message && utf8_is_text(str_of(error->message)));
}

/* No input would guess its hashes, so they are put right for it. */
static void mend_hashes(struct arena *arena, cJSON *value)
{
    for (cJSON *child = value->child; child; child = child->next)
        mend_hashes(arena, child);
    if (json_get(value, "definition"))
        json_set(arena, value, J_TEXT("hash", lock_tool_hash(arena, value)));
}

static struct str mended_lock(struct arena *arena, const struct config *config, struct str text)
{
    cJSON *lock = fuzz_json(arena, text);
    const char *hash;

    if (json_kind(lock) != JSON_OBJECT || lock_config_hash(config, &hash))
        return text;
    mend_hashes(arena, lock);
    json_set(arena, lock, J_TEXT("config_hash", hash));
    return str_of(json_print(arena, lock));
}

static void check_catalog(struct arena *arena, const struct config *config)
{
    const struct catalog *catalog;
    const struct error *error = catalog_load(arena, config, &catalog);

    if (!error)
        error = rules_check_lock(config, catalog_lock(catalog));
    if (error) {
        check_error(error);
        return;
    }
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++) {
        size_t count;
        const struct tool *tools = catalog_entries(catalog, endpoint, &count);

        for (const struct tool *tool = tools; tool < tools + count; tool++)
            HOLDS(catalog_find(catalog, endpoint, tool->name) == tool &&
                  tool->backend == config_backend(config, tool->traits.backend));
    }
}

static void check_for_gateway(struct arena *arena, const struct config *config)
{
    struct url url;

    HOLDS(url_parse(arena, config->public_url, &url) && url_is_secure(&url));
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        HOLDS(endpoint->source && text_starts_with(endpoint->url, config->public_url));
    for (const struct backend *backend = config->backends; backend->name; backend++)
        HOLDS(backend->url &&
              !!backend->provider + !!backend->secret.reveal + !!backend->assertion.seconds <= 1);
    check_catalog(arena, config);
}

/* Each service holds only its own secrets. */
static void check_for_other(const struct config *config)
{
    for (const struct backend *backend = config->backends; backend->name; backend++)
        HOLDS(!backend->secret.reveal);
    for (const struct listed_client *client = config->clients; client->id; client++)
        HOLDS(!client->secret.reveal);
}

void fuzz(struct arena *arena, struct str input)
{
    const char *divider = memmem(input.data, input.len, DIVIDER, strlen(DIVIDER));
    size_t lock_at = divider ? (size_t)(divider - input.data) + strlen(DIVIDER) : input.len;
    struct outside_file files[] = {
        {CONFIG_PATH, {input.data, divider ? (size_t)(divider - input.data) : input.len}},
        {LOCK_PATH, {input.data + lock_at, input.len - lock_at}},
        {0},
    };
    const struct config *config;
    const struct error *error;

    outside_set_files(files);
    error = config_load(arena, CONFIG_PATH, CONFIG_FOR_LOCK, &config);
    if (error) {
        check_error(error);
        return;
    }
    files[1].text = mended_lock(arena, config, files[1].text);
    if (!config_load(arena, CONFIG_PATH, CONFIG_FOR_GATEWAY, &config))
        check_for_gateway(arena, config);
    if (!config_load(arena, CONFIG_PATH, input.len % 2 ? CONFIG_FOR_BROKER : CONFIG_FOR_VERIFIER,
                     &config))
        check_for_other(config);
}
