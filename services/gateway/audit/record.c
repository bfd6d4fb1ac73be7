#include "services/gateway/audit/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/moment.h"
#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/crypto/hmac.h"
#include "common/http/trace.h"
#include "services/gateway/audit/arguments.h"

#define MAX_NAME_BYTES 1024 /* it must fit in an index */
#define MAX_DETAIL_BYTES 4096
#define DIGEST_BYTES 18
#define USUAL_ROW_BYTES 768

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
    struct str bytes = random_id_bytes(arena);
    struct audit_stamp stamp = {.time_us = clock_unix_us()};
    uint64_t random = 0;

    memcpy(&random, bytes.data, bytes.len ? sizeof(random) : 0);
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
static const char *digest_of(struct arena *arena, struct hmac *key, const struct audit_event *event)
{
    const char *message = TEXT_JOIN(arena, str_of(event->user_id).data, " ",
                                    json_print_canonical(arena, event->arguments));
    struct str digest = hmac_of(key, arena, str_of(message));

    digest.len = digest.len < DIGEST_BYTES ? digest.len : DIGEST_BYTES;
    return base64url_encode(arena, digest);
}

static void add_key(struct buf *out, const char *key)
{
    buf_add(out, out->len ? ",\"" : "{\"");
    buf_add(out, key);
    buf_add(out, "\":");
}

static void add_text(struct buf *out, const char *key, const char *text)
{
    if (text) {
        add_key(out, key);
        json_print_string(out, str_of(text));
    }
}

/* Those that a row and a line have alike. Each call has a record, so no tree is built for it. */
static void add_plain_members(struct buf *out, struct audit_style style,
                              const struct audit_stamp *stamp, const struct audit_event *event)
{
    struct arena *arena = out->arena;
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

    add_text(out, "id", stamp->id);
    add_text(out, "time", moment_print(arena, stamp->time_us));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_text(out, names[i].name, audit_name(arena, names[i].value));
    if (event->duration_us) {
        add_key(out, "duration_us");
        buf_add_int(out, event->duration_us);
    }
}

struct audit_record audit_record_of(struct arena *arena, struct audit_style style,
                                    const struct audit_stamp *stamp,
                                    const struct audit_event *event)
{
    const char *arguments = audit_arguments(arena, style.arguments, event->arguments);
    const char *detail =
        event->detail ? audit_print_within(arena, event->detail, MAX_DETAIL_BYTES) : "{}";
    struct buf row = buf_new(arena);
    const char *line;

    if (buf_reserve(&row, USUAL_ROW_BYTES))
        add_plain_members(&row, style, stamp, event);
    line = TEXT_JOIN(arena, buf_text(&row), arguments ? ",\"arguments\":" : "",
                     str_of(arguments).data, ",\"detail\":", detail,
                     ",\"level\":\"info\",\"service\":\"gateway\",\"message\":\"audit\"}\n");
    add_text(&row, "arguments", arguments);
    add_text(&row, "detail", detail);
    buf_add_char(&row, '}');
    return (struct audit_record){.row = buf_text(&row), .line = line};
}
