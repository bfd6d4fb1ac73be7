/* Skips over plain text a word at a time, for the loops that every request's bytes pass. */
#pragma once

#include "common/base/str.h"

#define ASCII_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* How many bytes at the start are ASCII, at least `lowest`, and neither `stop` nor `other_stop`.
 * All three must be ASCII. */
static inline size_t ascii_span(struct str bytes, unsigned char lowest, unsigned char stop,
                                unsigned char other_stop)
{
    size_t at = 0;

    /* If no byte has its top bit, then a subtraction sets one just if some byte borrows. */
    for (uint64_t word; bytes.len - at >= sizeof(word); at += sizeof(word)) {
        memcpy(&word, bytes.data + at, sizeof(word));
        if ((word | (word - ASCII_EACH_BYTE(lowest)) |
             ((word ^ ASCII_EACH_BYTE(stop)) - ASCII_EACH_BYTE(1)) |
             ((word ^ ASCII_EACH_BYTE(other_stop)) - ASCII_EACH_BYTE(1))) &
            ASCII_EACH_BYTE(0x80))
            break;
    }
    for (; at < bytes.len; at++) {
        unsigned char c = (unsigned char)bytes.data[at];

        if (c >= 0x80 || c < lowest || c == stop || c == other_stop)
            break;
    }
    return at;
}

/* Those from `at` on that stand for themselves in a JSON string. */
static inline size_t ascii_unescaped_span(struct str bytes, size_t at)
{
    return ascii_span((struct str){bytes.data + at, bytes.len - at}, ' ', '"', '\\');
}
