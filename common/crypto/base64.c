#include "common/crypto/base64.h"

#include <limits.h>
#include <string.h>

#include <openssl/evp.h>

static char *encode(struct arena *arena, struct str bytes)
{
    size_t size = bytes.len < INT_MAX / 2 ? (bytes.len + 2) / 3 * 4 + 1 : SIZE_MAX;
    char *text = ARENA_ARRAY(arena, char, size);

    if (text)
        EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)bytes.data, (int)bytes.len);
    return text;
}

const char *base64_encode(struct arena *arena, struct str bytes)
{
    const char *text = encode(arena, bytes);

    return text ? text : "";
}

const char *base64url_encode(struct arena *arena, struct str bytes)
{
    char *text = encode(arena, bytes);

    if (!text)
        return "";
    text[strcspn(text, "=")] = '\0';
    for (char *c = strpbrk(text, "+/"); c; c = strpbrk(c, "+/"))
        *c = *c == '+' ? '-' : '_';
    return text;
}

/* Without branches, which random text would make the processor guess wrong. */
static int sextet(char c)
{
    int value = -1;

    value += ((unsigned)(c - 'A') < 26) * (c - 'A' + 1);
    value += ((unsigned)(c - 'a') < 26) * (c - 'a' + 27);
    value += ((unsigned)(c - '0') < 10) * (c - '0' + 53);
    value += ((c == '+') | (c == '-')) * 63;
    return value + ((c == '/') | (c == '_')) * 64;
}

/* OpenSSL's decoder skips white space and ignores stray bits, so one value has many spellings. */
bool base64_decode(struct arena *arena, struct str text, struct str *out)
{
    unsigned char *bytes = ARENA_ARRAY(arena, unsigned char, text.len / 4 * 3 + 3);
    unsigned pending = 0;
    unsigned pending_bits = 0;
    size_t len = 0;

    if (!bytes)
        return false;
    if (text.len && text.len % 4 == 0 && text.data[text.len - 1] == '=')
        text.len -= text.data[text.len - 2] == '=' ? 2 : 1;
    for (size_t i = 0; i < text.len; i++) {
        int value = sextet(text.data[i]);

        if (value < 0)
            return false;
        pending = pending << 6 | (unsigned)value;
        pending_bits += 6;
        if (pending_bits >= 8) {
            pending_bits -= 8;
            bytes[len++] = (unsigned char)(pending >> pending_bits);
            pending &= (1U << pending_bits) - 1;
        }
    }
    *out = (struct str){(const char *)bytes, len};
    return pending == 0 && pending_bits < 6;
}
