#include "cli/client/browser.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A browser outlives us, so it must hold neither our output nor our terminal. */
static bool spawn_detached(const char **words)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t ignored_here;
    bool started;
    pid_t pid;

    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    started = posix_spawnp(&pid, words[0], &files, &attributes, (char **)words, environ) == 0;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return started;
}

static bool run(struct arena *arena, struct str command, const char *url)
{
    const char **words = ARENA_ARRAY(arena, const char *, command.len + 2);
    /* A program's own path may hold spaces. */
    char separator = access(str_copy(arena, command), X_OK) == 0 ? '\0' : ' ';
    size_t count = 0;

    while (words && command.len) {
        struct str word = str_cut(&command, separator);

        if (word.len)
            words[count++] = str_is(word, "%s") ? url : str_copy(arena, word);
    }
    if (!count || arena_failed(arena))
        return false;
    if (!list_contains(words, url))
        words[count] = url;
    return spawn_detached(words);
}

/* Starts the first program that exists among those in $BROWSER, or else xdg-open, and does not
 * wait for it. Colons separate the programs, and spaces their arguments. The URL replaces an
 * argument %s, or comes last. No shell is involved. */
static bool browser_open(struct arena *arena, const char *url)
{
    struct str commands = str_of(getenv("BROWSER"));

    if (!commands.len)
        commands = str_of("xdg-open");
    while (commands.len)
        if (run(arena, str_cut(&commands, ':'), url))
            return true;
    return false;
}

void browser_visit(struct arena *arena, const char *url)
{
    (void)fprintf(stderr, "To sign in, open this in a browser:\n\n  %s\n\n", url);
    if (browser_open(arena, url))
        (void)fputs("Your browser is opening it. ", stderr);
    (void)fputs("Waiting for you to sign in...\n", stderr);
}
