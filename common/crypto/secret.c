#include "common/crypto/secret.h"

#include <pthread.h>
#include <string.h>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "common/base/clock.h"
#include "common/crypto/base64.h"

#define SECRET_BYTES 32
#define ID_BYTES 16
#define ID_TIME_BYTES 6
#define STOCK_BYTES ((size_t)64 * ID_BYTES)

/* Looking the algorithm up costs more than hashing a token. */
static EVP_MD *fetched_sha256;

static void fetch_sha256(void)
{
    fetched_sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

static const EVP_MD *sha256_algorithm(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, fetch_sha256);
    return fetched_sha256;
}

bool sha256(struct str bytes, unsigned char digest[SHA256_BYTES])
{
    return sha256_algorithm() &&
           EVP_Digest(bytes.data, bytes.len, digest, NULL, sha256_algorithm(), NULL) == 1;
}

bool sha256_salted(const unsigned char salt[SHA256_BYTES], struct str bytes,
                   unsigned char digest[SHA256_BYTES])
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && sha256_algorithm() &&
              EVP_DigestInit_ex(context, sha256_algorithm(), NULL) &&
              EVP_DigestUpdate(context, salt, SHA256_BYTES) &&
              EVP_DigestUpdate(context, bytes.data, bytes.len) &&
              EVP_DigestFinal_ex(context, digest, NULL);

    EVP_MD_CTX_free(context);
    return ok;
}

static struct str digest_of(struct arena *arena, struct str bytes)
{
    unsigned char *digest = ARENA_ARRAY(arena, unsigned char, SHA256_BYTES);

    if (digest && sha256(bytes, digest))
        return (struct str){(const char *)digest, SHA256_BYTES};
    arena_fail(arena);
    return str_of("");
}

static const char *hex(struct arena *arena, struct str bytes)
{
    static const char digits[] = "0123456789abcdef";
    char *text = ARENA_ARRAY(arena, char, bytes.len * 2 + 1);

    if (!text)
        return "";
    for (size_t i = 0; i < bytes.len; i++) {
        text[i * 2] = digits[(unsigned char)bytes.data[i] >> 4];
        text[i * 2 + 1] = digits[(unsigned char)bytes.data[i] & 0xF];
    }
    return text;
}

const char *sha256_hex(struct arena *arena, struct str bytes)
{
    return hex(arena, digest_of(arena, bytes));
}

struct str random_bytes(struct arena *arena, size_t count)
{
    unsigned char *bytes = ARENA_ARRAY(arena, unsigned char, count);

    if (bytes && RAND_bytes_ex(NULL, bytes, count, 0) == 1)
        return (struct str){(const char *)bytes, count};
    arena_fail(arena);
    return str_of("");
}

/* Asking OpenSSL costs about the same for one id as for many, and each request needs some. */
static struct {
    pthread_mutex_t lock;
    size_t left;
    unsigned char bytes[STOCK_BYTES];
} stock = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A child would give the same ids as its parent. */
static void discard_stock(void)
{
    stock.left = 0;
}

static void watch_for_forks(void)
{
    (void)pthread_atfork(NULL, NULL, discard_stock);
}

struct str random_id_bytes(struct arena *arena)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct str bytes = str_of("");

    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&stock.lock);
    if (!stock.left && RAND_bytes_ex(NULL, stock.bytes, STOCK_BYTES, 0) == 1)
        stock.left = STOCK_BYTES;
    if (stock.left) {
        stock.left -= ID_BYTES;
        bytes = (struct str){(const char *)stock.bytes + stock.left, ID_BYTES};
        bytes.data = str_copy(arena, bytes);
    }
    pthread_mutex_unlock(&stock.lock);
    if (!bytes.len)
        arena_fail(arena);
    return arena_failed(arena) ? str_of("") : bytes;
}

const char *random_id(struct arena *arena)
{
    return hex(arena, random_id_bytes(arena));
}

const char *ordered_id(struct arena *arena)
{
    struct str random = random_id_bytes(arena);
    uint64_t ms = (uint64_t)clock_unix_us() / 1000;
    char id[ID_BYTES];

    memcpy(id, random.data, random.len);
    for (size_t i = ID_TIME_BYTES; i > 0; i--, ms >>= 8)
        id[i - 1] = (char)(ms & 0xFF);
    return hex(arena, (struct str){id, random.len});
}

struct secret secret_new(struct arena *arena, const char *prefix)
{
    const char *random = base64url_encode(arena, random_bytes(arena, SECRET_BYTES));

    return (struct secret){text_format(arena, "%s%s", prefix, random)};
}

const char *secret_digest(struct arena *arena, struct secret secret)
{
    return base64url_encode(arena, digest_of(arena, str_of(secret.reveal)));
}

/* It hashes nothing, since a hash can fail, and a right secret would then count as a wrong one. */
bool secret_equal(struct secret a, struct secret b)
{
    struct str left = str_of(a.reveal);
    struct str right = str_of(b.reveal);
    bool same_length = left.len == right.len;
    int difference = CRYPTO_memcmp(same_length ? left.data : right.data, right.data, right.len);

    return right.len && same_length && !difference;
}
