#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/terminal.h"

#define MEMORY_LIMIT (2048 * MIB)

#define GATEWAY_FOOTNOTE \
    "It calls the gateway's internal listener at TENANTGATE_GATEWAY_URL, with TENANTGATE_ADMIN_KEY.\n"

static const struct section {
    const char *heading;
    const struct command *commands;
    const char *footnote; /* for each command's help */
} sections[] = {
    {"Setting up", init_commands, ""},
    {"Setting up", lock_commands, ""},
    {"Setting up", lock_key_commands, ""},
    {"Setting up", egress_commands, ""},
    {"Setting up", doctor_commands, ""},
    {"Setting up", keys_commands, ""},
    {"Setting up", migrate_commands, ""},
    {"Setting up", probe_commands, ""},
    {"Using an MCP server", client_commands,
     "Sign-ins are kept in $XDG_STATE_HOME/tenantgate, by default ~/.local/state/tenantgate.\n"},
    {"Guardrails", explain_commands, ""},
    {"Guardrails", audit_commands, GATEWAY_FOOTNOTE},
    {"Guardrails", gateway_commands, GATEWAY_FOOTNOTE},
    {"The reporting app", report_commands,
     "It calls report-api's internal listener at REPORT_API_ADMIN_URL, with REPORT_API_ADMIN_KEY.\n"},
};

/* Declares `section` and `command`. */
#define EACH_COMMAND()                                                                      \
    for (const struct section *section = sections; section < sections + COUNT_OF(sections); \
         section++)                                                                         \
        for (const struct command *command = section->commands; command->name; command++)

const char *option(const struct options *options, const char *flag)
{
    for (size_t i = 0; options->command->flags[i].name; i++)
        if (text_equal(options->command->flags[i].name, flag))
            return options->values[i];
    return NULL;
}

/* Help that was asked for goes to standard output, and is a success. */
static int end_help(FILE *to)
{
    if (to != stdout)
        return EXIT_USAGE;
    (void)fputs("\n" EXIT_CODES_HELP, to);
    return fflush(to) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int show_usage(FILE *to, const struct command *shown)
{
    (void)fprintf(to, "usage: tenantgate %s", shown->name);
    for (const char *const *operand = shown->operands; *operand; operand++)
        (void)fprintf(to, " %s", *operand);
    for (const struct flag *flag = shown->flags; flag->name; flag++)
        (void)fprintf(to, " [%s%s%s]", flag->name, flag->value ? " " : "",
                      str_of(flag->value).data);
    (void)fprintf(to, "\n\n%s", shown->details);
    EACH_COMMAND()
    if (command == shown)
        (void)fputs(section->footnote, to);
    return end_help(to);
}

static bool starts_with_word(const struct command *command, const char *word)
{
    struct str name = str_of(command->name);

    return word && str_is(str_cut(&name, ' '), word);
}

static bool is_group(const char *word)
{
    EACH_COMMAND()
    if (starts_with_word(command, word))
        return true;
    return false;
}

/* Those that start with `word`, or else all of them. */
static int show_commands(FILE *to, const char *word)
{
    const char *heading = NULL;

    (void)fputs("usage: tenantgate COMMAND [--help]\n       tenantgate --version\n", to);
    EACH_COMMAND()
    {
        if (is_group(word) && !starts_with_word(command, word))
            continue;
        if (!text_equal(section->heading, heading))
            (void)fprintf(to, "\n%s:\n", section->heading);
        heading = section->heading;
        (void)fprintf(to, "  %-23s %s\n", command->name, command->summary);
    }
    return end_help(to);
}

static void say_unexpected(const char *word)
{
    (void)fprintf(stderr, "tenantgate: did not expect \"%s\"\n\n", word);
}

static int refuse_lack(const struct command *command, const char *who, const char *what)
{
    (void)fprintf(stderr, "tenantgate: %s needs %s\n\n", who, what);
    return show_usage(stderr, command);
}

static int run(const struct options *options)
{
    struct arena *arena = arena_new(MEMORY_LIMIT);
    const struct error *error = arena ? options->command->run(arena, options) : &error_no_memory;
    bool printed = fflush(stdout) == 0 && !ferror(stdout);
    int status = printed || error ? exit_code_for(error) : EXIT_FAILURE;

    if (error)
        (void)fprintf(stderr, "tenantgate %s: %s\n", options->command->name,
                      !arena || arena_failed(arena)
                          ? "out of memory"
                          : terminal_text(arena, error_describe(arena, error)));
    else if (!printed)
        perror("tenantgate: cannot write the output");
    arena_free(arena);
    return status;
}

/* Moves *words past the command's name. */
static const struct command *find_command(char ***words)
{
    EACH_COMMAND()
    {
        const char *second = strchr(command->name, ' ');

        if (starts_with_word(command, (*words)[0]) &&
            (!second || text_equal(second + 1, (*words)[1]))) {
            *words += second ? 2 : 1;
            return command;
        }
    }
    return NULL;
}

static bool asks_for_help(const char *word)
{
    return list_contains(LIST("--help", "-h"), word);
}

static const struct flag *find_flag(const struct command *command, const char *word)
{
    struct str rest = str_of(word);
    struct str name = str_cut(&rest, '=');

    for (const struct flag *flag = command->flags; flag->name; flag++)
        if (flag->value ? str_is(name, flag->name) : text_equal(word, flag->name))
            return flag;
    return NULL;
}

/* `words` are those after the command's name, and end with NULL. */
static int parse_and_run(const struct command *command, char **words)
{
    struct options options = {.command = command};
    bool only_operands = false;
    size_t count = 0;

    for (; *words; words++) {
        bool is_operand = only_operands || **words != '-' || text_equal(*words, "-");
        const struct flag *flag = is_operand ? NULL : find_flag(command, *words);

        if (is_operand && command->operands[count]) {
            if (!**words)
                break;
            options.operands[count++] = *words;
        } else if (flag && !flag->value) {
            options.values[flag - command->flags] = "";
        } else if (flag) {
            const char *value = strchr(*words, '=') ? strchr(*words, '=') + 1 : *++words;

            if (!value || !*value)
                return refuse_lack(command, flag->name, flag->needs);
            options.values[flag - command->flags] = value;
        } else if (!only_operands && text_equal(*words, "--")) {
            only_operands = true;
        } else if (asks_for_help(*words)) {
            return show_usage(stdout, command);
        } else {
            say_unexpected(*words);
            return show_usage(stderr, command);
        }
    }
    return command->operands[count] ? refuse_lack(command, command->name, command->operands[count])
                                    : run(&options);
}

int main(int argc, char **argv)
{
    bool wants_help = argc > 1 && (asks_for_help(argv[1]) || text_equal(argv[1], "help"));
    char **words = argv + (argc > 0 ? 1 : 0) + (wants_help ? 1 : 0);
    const struct command *command = find_command(&words);
    const char *stray = is_group(words[0]) ? words[1] : words[0];

    (void)signal(SIGPIPE, SIG_IGN);
    if (command)
        return wants_help ? show_usage(stdout, command) : parse_and_run(command, words);
    if (text_equal(words[0], "--version"))
        return puts("tenantgate " TENANTGATE_VERSION) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    if (wants_help || asks_for_help(stray))
        return show_commands(stdout, words[0]);
    if (stray)
        say_unexpected(stray);
    return show_commands(stderr, words[0]);
}
