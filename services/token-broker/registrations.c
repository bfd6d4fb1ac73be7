#include "services/token-broker/registrations.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "services/token-broker/sessions.h"

#define THIS_ROW " WHERE provider = $1 AND terms = $2"
#define SEALED_TO(provider, terms) BOUND_TO("registration", provider, terms)

/* Longer than the four calls to the server that a review may make. */
#define LEASE_SECONDS "45"
#define REST_SECONDS "30"
/* For a server that disowns even a client that it has just registered. */
#define LONG_REST_SECONDS "3600"
#define WAIT_FOR_OTHERS_MS (PROVIDER_TIMEOUT_MS + 2000)
#define PAUSE_MS 100

struct record {
    const struct broker *broker;
    struct db *db;
    const struct provider *provider;
    const char *terms;
    struct oauth_registration client; /* its id is NULL if there is none */
    bool is_busy;
};

/* Each set of terms has its own row, so replicas whose configs differ during a roll-out do not
 * replace each other's client. */
static struct record record_for(const struct broker *broker, struct db *db,
                                const struct provider *provider)
{
    const struct oauth_client *client = &provider->client;
    const char *terms = list_key(db->arena, LIST(client->issuer.url, client->issuer.token_url,
                                                 provider->registration.url, client->redirect_uri,
                                                 list_join(db->arena, client->scopes, " ")));

    return (struct record){.broker = broker,
                           .db = db,
                           .provider = provider,
                           .terms = sha256_hex(db->arena, str_of(terms))};
}

static const char *seal(const struct record *record, const struct oauth_registration *client)
{
    struct arena *arena = record->db->arena;
    const cJSON *json =
        JSON(arena, J_TEXT("id", client->id), J_TEXT("secret", client->secret.reveal),
             J_TEXT("auth_method", client->auth_method), J_INT("expires_at", client->expires_at));

    return keyring_seal(record->broker->vault_keys, arena,
                        SEALED_TO(record->provider->name, record->terms), json_print(arena, json));
}

/* One that does not open counts as none: the grants under that key are lost too. */
static const struct error *load(struct record *record)
{
    static const char sql[] =
        "SELECT sealed_client, busy_until > now() AS is_busy FROM broker.registrations" THIS_ROW;
    struct arena *arena = record->db->arena;
    const char *name = record->provider->name;
    const cJSON *json = NULL;
    const PGresult *rows;
    const char *text;

    TRY(db_query(record->db, sql, SQL_ARGS(name, record->terms), &rows));
    record->is_busy = rows_count(rows) && row_bool(rows, 0, "is_busy");
    text = keyring_open(record->broker->vault_keys, arena, SEALED_TO(name, record->terms),
                        rows_count(rows) ? row_text(rows, 0, "sealed_client") : NULL);
    if (text)
        TRY(json_parse_object(arena, str_of(text), &json));
    record->client = (struct oauth_registration){
        .id = json_get_text(json, "id"),
        .secret.reveal = json_get_text(json, "secret"),
        .auth_method = json_get_text(json, "auth_method"),
        .expires_at = json_get_int_or(json, "expires_at", 0),
    };
    return error_if_arena_failed(arena);
}

static const struct error *with_client(const struct record *record,
                                       const struct oauth_registration *client,
                                       const struct provider **out)
{
    struct provider *copy = ARENA_NEW(record->db->arena, struct provider);

    if (!copy)
        return &error_no_memory;
    *copy = *record->provider;
    copy->client.id = client->id ? client->id : "";
    copy->client.secret = client->secret;
    copy->client.dialect.client_auth = oauth_auth_for(client->auth_method);
    *out = copy;
    return NULL;
}

const struct error *registrations_find(const struct broker *broker, struct db *db, const char *name,
                                       const struct provider **out)
{
    struct record record;

    *out = config_provider(broker->config, name);
    if (!*out || !(*out)->registration.url)
        return NULL;
    record = record_for(broker, db, *out);
    TRY(load(&record));
    return with_client(&record, &record.client, out);
}

static const struct error *ask_if_unknown(const struct record *record,
                                          const struct oauth_registration *client, bool *out)
{
    const struct provider *provider;
    struct oauth_session session;

    *out = client->expires_at > 0 && client->expires_at <= clock_unix();
    TRY(with_client(record, client, &provider));
    TRY(sessions_begin(record->broker, record->db->arena, provider, &session));
    *out = *out || oauth_client_is_unknown(&session);
    return NULL;
}

static const struct error *store(const struct record *record,
                                 const struct oauth_registration *client)
{
    static const char sql[] =
        "UPDATE broker.registrations SET client_id = $3, sealed_client = $4" THIS_ROW;

    TRY(db_query(record->db, sql,
                 SQL_ARGS(record->provider->name, record->terms, client->id, seal(record, client)),
                 NULL));
    LOG(LOG_INFO,
        record->client.id ? "replaced a client that its server forgot" : "registered a client",
        LOG_TEXT("provider", record->provider->name));
    return NULL;
}

/* Every user's grant would end with a secret that expires, as those of the official SDK do after 30
 * days. A public client has none, and its codes are still bound by PKCE. */
static const struct error *register_to_last(const struct record *record,
                                            struct oauth_registration *out)
{
    const struct provider *provider = record->provider;
    struct arena *arena = record->db->arena;
    cJSON *metadata = provider_client_metadata(arena, record->broker->config, provider);
    struct oauth_registration lasting;
    struct oauth_session session;
    const struct error *error;

    TRY(sessions_begin(record->broker, arena, provider, &session));
    TRY(oauth_register(&session, provider->registration.url, metadata, out));
    if (out->expires_at <= 0 || !provider->registration.may_be_public)
        return NULL;
    json_set(arena, metadata, J_TEXT("token_endpoint_auth_method", "none"));
    error = oauth_register(&session, provider->registration.url, metadata, &lasting);
    if (error)
        log_failure(LOG_WARN, "keeping a client whose secret will expire", error);
    else
        *out = lasting;
    return NULL;
}

/* A browser that is sent off with a forgotten client never comes back, so we must ask first. */
static const struct error *renew(struct record *record, const char **rest_seconds)
{
    struct oauth_registration fresh;
    bool is_unknown = true;

    TRY(load(record));
    if (record->client.id)
        TRY(ask_if_unknown(record, &record->client, &is_unknown));
    if (!is_unknown)
        return NULL;
    TRY(register_to_last(record, &fresh));
    if (!record->client.id)
        return store(record, &fresh);
    TRY(ask_if_unknown(record, &fresh, &is_unknown));
    if (!is_unknown)
        return store(record, &fresh);
    *rest_seconds = LONG_REST_SECONDS;
    LOG(LOG_WARN, "keeping a client, since its server refuses a new one just the same",
        LOG_TEXT("provider", record->provider->name));
    return NULL;
}

static const struct error *renew_if_due(struct record *record)
{
    static const char lease[] =
        "INSERT INTO broker.registrations AS old (provider, terms, busy_until, due_at)"
        " SELECT $1, $2, ends, ends"
        " FROM (SELECT now() + interval '" LEASE_SECONDS " seconds' AS ends) AS lease"
        " ON CONFLICT (provider, terms) DO UPDATE"
        " SET busy_until = excluded.busy_until, due_at = excluded.due_at"
        " WHERE old.due_at <= now() RETURNING 1";
    static const char release[] = "UPDATE broker.registrations SET busy_until = NULL,"
                                  " due_at = now() + $3 * interval '1 second'" THIS_ROW;
    const char *name = record->provider->name;
    const char *rest_seconds = REST_SECONDS;
    const struct error *error;
    const PGresult *rows;

    TRY(db_query(record->db, lease, SQL_ARGS(name, record->terms), &rows));
    if (!rows_count(rows))
        return NULL;
    error = renew(record, &rest_seconds);
    TRY(db_query(record->db, release, SQL_ARGS(name, record->terms, rest_seconds), NULL));
    return error;
}

const struct error *registrations_review(const struct broker *broker, struct db *db,
                                         const struct provider **provider)
{
    int64_t deadline_ms = clock_ms() + WAIT_FOR_OTHERS_MS;
    struct record record;

    if (!(*provider)->registration.url)
        return NULL;
    record = record_for(broker, db, *provider);
    TRY(renew_if_due(&record));
    TRY(load(&record));
    while (record.is_busy && clock_ms() < deadline_ms) {
        clock_sleep_ms(PAUSE_MS);
        TRY(load(&record));
    }
    if (!record.client.id)
        return error_because(db->arena, &error_unavailable,
                             "the last attempt to register at %s did not succeed",
                             (*provider)->registration.url);
    return with_client(&record, &record.client, provider);
}

static const struct error *reseal_row(const struct broker *broker, struct db *db,
                                      const PGresult *rows, size_t row)
{
    static const char sql[] =
        "UPDATE broker.registrations SET sealed_client = $4" THIS_ROW " AND sealed_client = $3";
    const char *name = row_text(rows, row, "provider");
    const char *terms = row_text(rows, row, "terms");
    const char *sealed = row_text(rows, row, "sealed_client");
    const char *text = keyring_open(broker->vault_keys, db->arena, SEALED_TO(name, terms), sealed);
    const char *resealed =
        text ? keyring_seal(broker->vault_keys, db->arena, SEALED_TO(name, terms), text) : NULL;

    return db_query(db, sql, SQL_ARGS(name, terms, sealed, resealed), NULL);
}

const struct sealed_table registrations_table = {
    "SELECT provider, terms, sealed_client FROM broker.registrations" RESEAL_BATCH_WHERE(
        "sealed_client"),
    reseal_row,
};
