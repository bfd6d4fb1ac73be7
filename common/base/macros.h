#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define MUST_CHECK __attribute__((warn_unused_result))

/* A NULL-terminated list of strings that lives until the end of the enclosing block. */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A macro's value as a string literal. */
#define TEXT_OF(macro) TEXT_OF_(macro)
#define TEXT_OF_(value) #value

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
