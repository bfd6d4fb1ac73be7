/* Linked into the programs of `make test-races`, since some tests run them with no environment. */

#ifndef RACE_REPORTS
#define RACE_REPORTS "."
#endif

const char *__tsan_default_options(void);
const char *__tsan_default_suppressions(void);

/* Reports go to files, where even that of a killed process is found. By default, any write to a
 * socket would count as coming before any later read of another, which hides races. */
__attribute__((no_sanitize("thread"))) const char *__tsan_default_options(void)
{
    return "log_path='" RACE_REPORTS "/report' log_exe_name=1 io_sync=0 second_deadlock_stack=1 "
           "atexit_sleep_ms=0";
}

/* civetweb closes its listening descriptor once mg_stop has set a flag, and so after server_drain's
 * dup3. It is not instrumented, so that order cannot be seen. Naming the library would hide every
 * race of a request, since its threads run them all. */
__attribute__((no_sanitize("thread"))) const char *__tsan_default_suppressions(void)
{
    return "race_top:dup3\n";
}
