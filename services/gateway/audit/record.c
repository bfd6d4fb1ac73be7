#include "services/gateway/audit/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/base/moment.h"
#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/http/trace.h"
#include "services/gateway/audit/arguments.h"

#define MAX_NAME_BYTES 1024 /* it must fit in an index */
#define MAX_DETAIL_BYTES 4096
#define DIGEST_BYTES 18

/* RFC 9562, section 6.2, method 3: the twelve bits after the version divide the millisecond. */
static void print_id(struct audit_stamp *stamp, uint64_t random)
{
    uint64_t ms = (uint64_t)stamp->time_us / 1000;

    (void)snprintf(stamp->id, sizeof(stamp->id), "%08x-%04x-7%03x-%04x-%012" PRIx64,
                   (unsigned)(ms >> 16), (unsigned)(ms & 0xFFFF),
                   (unsigned)((uint64_t)stamp->time_us % 1000 * 4096 / 1000),
                   (unsigned)(0x8000 | random >> 50), random & 0xFFFFFFFFFFFF);
}

struct audit_stamp audit_stamp_new(struct arena *arena)
{
    struct str bytes = random_bytes(arena, sizeof(uint64_t));
    struct audit_stamp stamp;
    uint64_t random = 0;
    struct timespec now;

    (void)clock_gettime(CLOCK_REALTIME, &now);
    memcpy(&random, bytes.data, bytes.len);
    stamp.time_us = (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
    print_id(&stamp, random);
    return stamp;
}

const char *audit_first_id_at(struct arena *arena, int64_t time_us)
{
    struct audit_stamp stamp = {.time_us = time_us};

    print_id(&stamp, 0);
    return str_copy(arena, str_of(stamp.id));
}

const char *audit_name(struct arena *arena, const char *text)
{
    struct str whole;
    struct str start;

    if (!text || !*text)
        return NULL;
    if (strlen(text) <= MAX_NAME_BYTES && utf8_is_text(str_of(text)))
        return text;
    /* With a digest, since two long tenants that start alike are still two. */
    whole = str_of(utf8_repair(arena, text));
    start = utf8_prefix(whole, MAX_NAME_BYTES);
    return text_format(arena, "%.*s…%.32s", (int)start.len, start.data,
                       sha256_hex(arena, str_of(text)));
}

static const char *uuid_or_none(const char *text)
{
    return text && db_is_uuid(text) ? text : NULL;
}

/* The user is part of it, or anyone with an agent could try values until one matched another's. */
static const char *digest_of(struct arena *arena, struct str key, const struct audit_event *event)
{
    const char *message = text_format(arena, "%s %s", str_of(event->user_id).data,
                                      json_print_canonical(arena, event->arguments));
    struct str digest = hmac_sha256(arena, key, str_of(message));

    digest.len = digest.len < DIGEST_BYTES ? digest.len : DIGEST_BYTES;
    return base64url_encode(arena, digest);
}

static cJSON *plain_members(struct arena *arena, struct audit_style style,
                            const struct audit_stamp *stamp, const struct audit_event *event)
{
    const struct endpoint *endpoint = event->endpoint;
    const char *issuer = endpoint ? endpoint->source->client.issuer.url : event->issuer;
    const char *tenant_kind = endpoint ? endpoint->tenant_kind : event->tenant_kind;
    const struct form_field names[] = {
        {"action", str_of(event->action).len ? event->action : "unnamed"},
        {"outcome", str_of(event->outcome).len ? event->outcome : "OK"},
        {"actor", event->actor},
        {"user_id", uuid_or_none(event->user_id)},
        {"tenant", event->tenant},
        {"issuer", issuer},
        {"tenant_kind", str_of(event->tenant).len ? tenant_kind : NULL},
        {"endpoint", endpoint ? endpoint->name : NULL},
        {"client_id", event->client_id},
        {"connection_id", uuid_or_none(event->connection_id)},
        {"backend", event->backend},
        {"tool", event->tool},
        {"request_id", log_request_id()},
        {"trace_id", trace_current().id},
        {"arguments_digest", event->arguments ? digest_of(arena, style.digest_key, event) : NULL},
    };
    cJSON *members =
        JSON(arena, J_TEXT("id", stamp->id), J_TEXT("time", moment_print(arena, stamp->time_us)));

    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_add(arena, members, J_TEXT(names[i].name, audit_name(arena, names[i].value)));
    if (event->duration_us)
        json_add(arena, members, J_INT("duration_us", event->duration_us));
    return members;
}

struct audit_record audit_record_of(struct arena *arena, struct audit_style style,
                                    const struct audit_stamp *stamp,
                                    const struct audit_event *event)
{
    const char *arguments = audit_arguments(arena, style.arguments, event->arguments);
    const char *detail =
        event->detail ? audit_print_within(arena, event->detail, MAX_DETAIL_BYTES) : "{}";
    cJSON *members = plain_members(arena, style, stamp, event);
    struct audit_record record;

    json_add(arena, members, J_TEXT("arguments", arguments));
    json_add(arena, members, J_TEXT("detail", detail));
    record.row = json_print(arena, members);

    json_set(arena, members, J_RAW("arguments", arguments));
    json_set(arena, members, J_RAW("detail", detail));
    json_add(arena, members, J_TEXT("level", "info"));
    json_add(arena, members, J_TEXT("service", "gateway"));
    json_add(arena, members, J_TEXT("message", "audit"));
    record.line = text_format(arena, "%s\n", json_print(arena, members));
    return record;
}
