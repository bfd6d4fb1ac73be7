/* How each call into a library fails. A call that sends something can fail twice: before it has
 * had its effect, and after, when only the reply is lost. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <cjose/cjose.h>
#include <curl/curl.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <pcre2.h>
#include <utf8proc.h>

#include "tests/torture/inject.h"

#define ALLOCATES(type, name, parameters, arguments) \
    FAILS_WITH(NULL, KIND_ALLOCATION, type, name, parameters, arguments)
#define RETURNS(failure, ...) FAILS_WITH(failure, KIND_CALL, __VA_ARGS__)

/* clang-format off */

/* Under ASan, each object in an arena is a malloc of its own. */
ALLOCATES(void *, malloc, (size_t size), (size))
ALLOCATES(void *, calloc, (size_t count, size_t size), (count, size))
ALLOCATES(void *, realloc, (void *old, size_t size), (old, size))
ALLOCATES(char *, strdup, (const char *text), (text))

ALLOCATES(pcre2_match_data *, pcre2_match_data_create_8,
          (uint32_t pairs, pcre2_general_context *context), (pairs, context))
ALLOCATES(pcre2_match_context *, pcre2_match_context_create_8,
          (pcre2_general_context *context), (context))
RETURNS(PCRE2_ERROR_NOMEMORY, int, pcre2_match_8,
        (const pcre2_code *code, PCRE2_SPTR text, PCRE2_SIZE len, PCRE2_SIZE start,
         uint32_t options, pcre2_match_data *data, pcre2_match_context *context),
        (code, text, len, start, options, data, context))
RETURNS(UTF8PROC_ERROR_NOMEM, utf8proc_ssize_t, utf8proc_map,
        (const utf8proc_uint8_t *text, utf8proc_ssize_t len, utf8proc_uint8_t **out,
         utf8proc_option_t options),
        (text, len, out, options))

RETURNS(0, int, RAND_bytes_ex,
        (OSSL_LIB_CTX *library, unsigned char *out, size_t count, unsigned strength),
        (library, out, count, strength))
RETURNS(0, int, EVP_Digest,
        (const void *data, size_t len, unsigned char *out, unsigned *size, const EVP_MD *type,
         ENGINE *engine),
        (data, len, out, size, type, engine))
RETURNS(0, int, EVP_MAC_init,
        (EVP_MAC_CTX *context, const unsigned char *key, size_t len, const OSSL_PARAM params[]),
        (context, key, len, params))
RETURNS(0, int, EVP_KDF_derive,
        (EVP_KDF_CTX *context, unsigned char *key, size_t len, const OSSL_PARAM params[]),
        (context, key, len, params))
RETURNS(0, int, EVP_CipherInit_ex2,
        (EVP_CIPHER_CTX *context, const EVP_CIPHER *cipher, const unsigned char *key,
         const unsigned char *nonce, int encrypts, const OSSL_PARAM params[]),
        (context, cipher, key, nonce, encrypts, params))
ALLOCATES(EVP_MAC_CTX *, EVP_MAC_CTX_new, (EVP_MAC *mac), (mac))
ALLOCATES(EVP_KDF_CTX *, EVP_KDF_CTX_new, (EVP_KDF *kdf), (kdf))
ALLOCATES(EVP_CIPHER_CTX *, EVP_CIPHER_CTX_new, (void), ())
ALLOCATES(EVP_MD_CTX *, EVP_MD_CTX_new, (void), ())

ALLOCATES(cjose_jwk_t *, cjose_jwk_import,
          (const char *text, size_t len, cjose_err *error), (text, len, error))
ALLOCATES(cjose_jws_t *, cjose_jws_import,
          (const char *text, size_t len, cjose_err *error), (text, len, error))
RETURNS(false, bool, cjose_jws_verify,
        (cjose_jws_t *token, const cjose_jwk_t *key, cjose_err *error), (token, key, error))

ALLOCATES(CURLU *, curl_url, (void), ())
RETURNS(CURLUE_OUT_OF_MEMORY, CURLUcode, curl_url_set,
        (CURLU *url, CURLUPart part, const char *text, unsigned flags), (url, part, text, flags))
RETURNS(CURLUE_OUT_OF_MEMORY, CURLUcode, curl_url_get,
        (CURLU *url, CURLUPart part, char **text, unsigned flags), (url, part, text, flags))
RETURNS(NULL, CURL *, curl_easy_init, (void), ())
RETURNS(NULL, CURLM *, curl_multi_init, (void), ())
RETURNS(CURLM_OUT_OF_MEMORY, CURLMcode, curl_multi_add_handle,
        (CURLM *multi, CURL *handle), (multi, handle))
RETURNS(CURLM_OUT_OF_MEMORY, CURLMcode, curl_multi_perform,
        (CURLM *multi, int *running), (multi, running))

FAILS_WITH(NULL, KIND_SETUP, PGconn *, PQconnectdbParams,
           (const char *const *keys, const char *const *values, int expands),
           (keys, values, expands))
FAILS_WITH(-1, KIND_SETUP, int, PQsetnonblocking, (PGconn *pg, int on), (pg, on))
FAILS_WITH(0, KIND_SETUP, int, PQsendPrepare,
           (PGconn *pg, const char *name, const char *sql, int count, const Oid *types),
           (pg, name, sql, count, types))
RETURNS(0, int, PQsendQuery, (PGconn *pg, const char *sql), (pg, sql))
RETURNS(0, int, PQsendQueryPrepared,
        (PGconn *pg, const char *name, int count, const char *const *values, const int *lengths,
         const int *formats, int format),
        (pg, name, count, values, lengths, formats, format))
RETURNS(0, int, PQpipelineSync, (PGconn *pg), (pg))
RETURNS(0, int, PQsetSingleRowMode, (PGconn *pg), (pg))
/* This one follows a poll, so the statement has run. */
RETURNS(0, int, PQconsumeInput, (PGconn *pg), (pg))

RETURNS(NULL, redisContext *, redisConnectWithTimeout,
        (const char *host, int port, const struct timeval timeout), (host, port, timeout))

/* clang-format on */

/* What libpq returns when it has no memory for the rows. */
WRAP(PGresult *, PQgetResult, (PGconn * pg))
{
    PGresult *result = __real_PQgetResult(pg);

    if (!result || !must_fail(KIND_CALL, "PQgetResult"))
        return result;
    PQclear(result);
    return PQmakeEmptyPGresult(pg, PGRES_FATAL_ERROR);
}

WRAP(CURLcode, curl_easy_perform, (CURL * handle))
{
    CURLcode code;

    if (must_fail(KIND_CALL, "curl_easy_perform"))
        return CURLE_COULDNT_CONNECT;
    code = __real_curl_easy_perform(handle);
    return must_fail(KIND_CALL, "curl_easy_perform's reply") ? CURLE_RECV_ERROR : code;
}

/* curl copies the URL, as it does any text. One option stands for all, which share one check. */
WRAP(CURLcode, curl_easy_setopt, (CURL * handle, CURLoption option, ...))
{
    CURLcode code;
    va_list args;

    if (option == CURLOPT_URL && must_fail(KIND_CALL, "curl_easy_setopt"))
        return CURLE_OUT_OF_MEMORY;
    va_start(args, option);
    code = option < CURLOPTTYPE_OBJECTPOINT
               ? __real_curl_easy_setopt(handle, option, (long){va_arg(args, long)})
               : __real_curl_easy_setopt(handle, option, va_arg(args, void *));
    va_end(args);
    return code;
}

static void *break_redis(redisContext *context)
{
    context->err = REDIS_ERR_IO;
    (void)snprintf(context->errstr, sizeof(context->errstr), "Connection reset by peer");
    return NULL;
}

WRAP(void *, redisCommandArgv,
     (redisContext * context, int count, const char **words, const size_t *lengths))
{
    void *reply;

    if (must_fail(KIND_CALL, "redisCommandArgv"))
        return break_redis(context);
    reply = __real_redisCommandArgv(context, count, words, lengths);
    if (!reply || !must_fail(KIND_CALL, "redisCommandArgv's reply"))
        return reply;
    freeReplyObject(reply);
    return break_redis(context);
}
