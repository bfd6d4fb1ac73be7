/* The commands that act as an MCP client. */
#include <stdio.h>

#include "cli/client/browser.h"
#include "cli/client/print.h"
#include "cli/client/session.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "common/base/buf.h"
#include "common/base/utf8.h"
#include "common/mcp/pins.h"

#define DEFAULT_SECONDS 120
#define MAX_SECONDS 86400
#define MAX_PORT 65535
#define MAX_ARGUMENT_BYTES (16 * MIB)

struct client {
    struct remote remote;
    struct account account;
    int seconds;
};

static const struct error *read_number(struct arena *arena, const struct options *options,
                                       const char *flag, int max, int *number)
{
    const char *text = option(options, flag);
    int64_t value = *number;

    if (text && (!str_to_int(str_of(text), max, &value) || value < 1))
        return error_say(arena, &error_usage, "%s needs a whole number from 1 to %d", flag, max);
    *number = (int)value;
    return NULL;
}

static const struct error *read_networks(struct arena *arena, const char *text,
                                         struct networks *out)
{
    struct str rest = str_of(text);
    struct network *items = ARENA_ARRAY(arena, struct network, rest.len + 1);

    *out = (struct networks){items, 0};
    while (items && rest.len)
        if (!network_parse(str_copy(arena, str_cut(&rest, ',')), &items[out->count++]))
            return error_say(arena, &error_usage, "--allow-network needs one like 10.0.0.0/8");
    return error_if_arena_failed(arena);
}

static const struct error *client_open(struct arena *arena, const struct options *options,
                                       struct client *out)
{
    struct login_settings settings = {.client_id = option(options, "--client-id"),
                                      .visit =
                                          option(options, "--no-login") ? NULL : browser_visit};
    struct networks allowed;

    out->seconds = DEFAULT_SECONDS;
    if (!utf8_is_text(str_of(settings.client_id)))
        return error_say(arena, &error_usage, "--client-id is not UTF-8");
    TRY(read_number(arena, options, "--timeout", MAX_SECONDS, &out->seconds));
    TRY(read_number(arena, options, "--port", MAX_PORT, &settings.port));
    TRY(read_networks(arena, option(options, "--allow-network"), &allowed));
    TRY(remote_open(arena, options->operands[0], allowed, &out->remote));
    return account_open(&out->remote, option(options, "--account"), settings, &out->account);
}

static const struct error *command_tools(struct arena *arena, const struct options *options)
{
    const cJSON *tools = NULL;
    const struct error *error;
    struct session session;
    struct client client;
    const cJSON *tool;

    TRY(client_open(arena, options, &client));
    error = session_open(&client.account, client.seconds, &session);
    if (!error)
        error = session_tools(&session, &tools);
    session_close(&session);
    TRY(error);
    if (!option(options, "--json"))
        client_print_tools(arena, tools);
    else
        cJSON_ArrayForEach(tool, tools)
            (void)puts(terminal_json(arena, tool));
    return error_if_arena_failed(arena);
}

static const struct error *read_input(struct arena *arena, struct str *out)
{
    struct buf text = buf_new(arena);

    for (int c; text.len <= MAX_ARGUMENT_BYTES && !arena_failed(arena) && (c = getchar()) != EOF;)
        buf_add_char(&text, (char)c);
    *out = buf_str(&text);
    if (text.len > MAX_ARGUMENT_BYTES)
        return error_say(arena, &error_usage, "the arguments are larger than the limit of %zu MiB",
                         MAX_ARGUMENT_BYTES / MIB);
    return ferror(stdin) ? error_say(arena, &error_setup, "cannot read standard input") : NULL;
}

static const struct error *read_arguments(struct arena *arena, const char *operand, cJSON **out)
{
    struct str text = str_of(operand);
    const struct error *error;

    if (text_equal(operand, "-"))
        TRY(read_input(arena, &text));
    error = json_parse_within(arena, utf8_without_bom(text), MCP_LIST_JSON_LIMITS, out);
    if (error || json_kind(*out) != JSON_OBJECT)
        return error_say(arena, &error_usage,
                         "write the arguments as a JSON object, like '{\"id\": 7}' or '{}'%s%s",
                         error ? ". " : "", error ? error->message : "");
    return NULL;
}

static const struct error *command_call(struct arena *arena, const struct options *options)
{
    const char *tool = options->operands[1];
    const cJSON *result = NULL;
    const struct error *error;
    struct session session;
    struct client client;
    cJSON *arguments;
    bool failed;

    if (!utf8_is_text(str_of(tool)))
        return error_say(arena, &error_usage, "the tool's name is not UTF-8");
    TRY(client_open(arena, options, &client));
    TRY(read_arguments(arena, options->operands[2], &arguments));
    error = session_open(&client.account, client.seconds, &session);
    if (!error)
        error = session_call(&session, tool, arguments, &result);
    session_close(&session);
    TRY(error);
    failed = json_get_bool_or(result, "isError", false);
    if (option(options, "--json"))
        (void)puts(terminal_json(arena, result));
    else if (!failed)
        (void)puts(terminal_text(arena, client_result_text(arena, result)));
    if (failed)
        return error_say(arena, &error_tool_failed, "%s failed: %s", tool,
                         client_result_text(arena, result));
    return error_if_arena_failed(arena);
}

static const struct error *command_login(struct arena *arena, const struct options *options)
{
    const struct error *error;
    struct session session;
    struct client client;

    TRY(client_open(arena, options, &client));
    /* The saved sign-in stays until the new one replaces it. */
    client.account.login = (struct login){0};
    client.account.settings.prompt = "login";
    error = session_open(&client.account, client.seconds, &session);
    session_close(&session);
    TRY(error);
    printf(client.account.has_asked ? "signed in to %s\n" : "%s asks for no sign-in\n",
           client.remote.url);
    return NULL;
}

static const struct error *command_logout(struct arena *arena, const struct options *options)
{
    struct client client;

    TRY(client_open(arena, options, &client));
    if (!client.account.login.access_token.reveal) {
        printf("nobody is signed in to %s\n", client.remote.url);
        return NULL;
    }
    TRY(account_sign_out(&client.account));
    printf("signed out of %s\n", client.remote.url);
    return NULL;
}

/* clang-format off */
#define ACCOUNT_FLAGS \
    {"--account", "NAME", .needs = "a name"}, {"--allow-network", "CIDR", .needs = "a network"}
#define LOGIN_FLAGS ACCOUNT_FLAGS, \
    {"--client-id", "ID", .needs = "a client id"}, {"--port", "N", .needs = "a port"}
#define REQUEST_FLAGS {.name = "--json"}, LOGIN_FLAGS, \
    {.name = "--no-login"}, {"--timeout", "SECONDS", .needs = "a number"}

#define ACCOUNT_HELP \
    "  --account        keeps a separate sign-in under this name\n" \
    "  --allow-network  lets the server name an authorization server in these private networks\n"
#define LOGIN_HELP ACCOUNT_HELP \
    "  --client-id      a public client that the server knows, instead of registering one\n" \
    "  --port           of the redirect to http://127.0.0.1:PORT/callback; by default a free one\n"
#define REQUEST_HELP LOGIN_HELP \
    "  --no-login       fails instead of asking for a sign-in\n" \
    "  --timeout        for the greeting, a list or a call; by default " TEXT_OF(DEFAULT_SECONDS) "\n\n"

const struct command client_commands[] = {
    {"tools", command_tools, {"URL"}, {REQUEST_FLAGS},
     "list the tools at an MCP URL",
     "Signs in through the browser if it must. An argument with ? after it is optional.\n\n"
     "  --json           prints each tool's whole definition, one a line\n" REQUEST_HELP, NULL},
    {"call", command_call, {"URL", "TOOL", "JSON"}, {REQUEST_FLAGS},
     "call a tool, and print its result",
     "JSON is an object of arguments, or - to read one from standard input. Signs in through the\n"
     "browser if it must. A tool's error goes to standard error.\n\n"
     "  --json           prints the whole MCP result, even one that is an error\n" REQUEST_HELP, NULL},
    {"login", command_login, {"URL"}, {LOGIN_FLAGS},
     "sign in to an MCP URL anew, or as someone else",
     "Opens $BROWSER or xdg-open, and prints the link too. The new sign-in replaces the old one,\n"
     "which is revoked.\n\n" LOGIN_HELP "\n", NULL},
    {"logout", command_logout, {"URL"}, {ACCOUNT_FLAGS},
     "revoke and forget a sign-in",
     "If the server cannot be reached, the sign-in is kept, so that it can be revoked later.\n\n"
     ACCOUNT_HELP "\n", NULL},
    {0},
};
/* clang-format on */
