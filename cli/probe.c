#include "cli/probe.h"

#include <stdio.h>

#include "cli/commands.h"

const struct error *probe_open(struct arena *arena, const char *url, const char *via,
                               struct remote *out)
{
    struct url other;

    TRY(remote_open(arena, url, (struct networks){0}, out));
    if (!url_parse(arena, via ? via : url, &other) || !url_is_http(&other))
        return error_say(arena, &error_usage, "write --via like http://localhost:8080");
    out->via = other.origin;
    return NULL;
}

const struct error *probe_run(const struct remote *remote, struct discovery *out)
{
    struct arena *arena = remote->arena;
    struct http_call call = {.method = "POST",
                             .url = remote->url,
                             .media_type = "application/json",
                             .body = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}",
                             .repeatable = true};
    struct challenge challenge;
    struct http_reply reply;

    TRY(remote_send(remote, call, &reply));
    if (reply.status != 401)
        return remote_wrong_status(remote, remote->url, reply.status, 401);
    challenge = challenge_parse(arena, reply.challenge);
    if (!challenge.resource_metadata)
        return error_say(arena, &error_setup,
                         "the 401 has no WWW-Authenticate with resource_metadata; a proxy may have "
                         "dropped or renamed that header");
    TRY(discover_resource(remote, challenge, out));
    /* Some clients are stricter than discover_resource. */
    if (!text_equal(out->resource, remote->url) || !text_equal(out->issuer, remote->parts.origin))
        return error_say(arena, &error_setup, "%s describes another resource or issuer",
                         out->resource_metadata_url);
    return discover_server(remote, out);
}

static const struct error *command_probe(struct arena *arena, const struct options *options)
{
    struct discovery found = {0};
    struct remote remote;

    TRY(probe_open(arena, options->operands[0], option(options, "--via"), &remote));
    TRY(probe_run(&remote, &found));
    printf("ok  %s answers 401 without a token\nok  %s\nok  %s\n", remote.url,
           found.resource_metadata_url, found.server_metadata_url);
    return NULL;
}

const struct command probe_commands[] = {
    {"probe",
     command_probe,
     {"URL"},
     {{"--via", "ORIGIN", .needs = "an origin"}},
     .summary = "check that an MCP URL offers sign-in",
     .details =
         "Checks the 401 and both discovery documents, as a client would. --via sends the requests to\n"
         "another origin, such as the gateway's own, while expecting the answers of URL.\n"},
    {0},
};
