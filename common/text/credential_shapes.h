/* Tokens and keys that their issuers have made easy to recognize. */
#pragma once

#include "common/text/scan.h"

/* How far a check looks before it decides. It makes each failure cheap, and so the scan linear. */
#define CREDENTIAL_SAMPLE_BYTES 64

/* Each but a private key begins with at least so many word bytes and dots. */
#define CREDENTIAL_MIN_SHAPE_BYTES 15

/* Each is asked at the start of a word, and gives the end of what is there, or `at` if nothing. */
size_t credential_shapes_prefixed(struct str text, size_t at);
size_t credential_shapes_jwt(struct str text, size_t at);
size_t credential_shapes_private_key(struct str text, size_t at);

/* The id of an AWS access key, which a signed URL has to hold. */
size_t credential_shapes_aws_key_id(struct str text, size_t at);

/* Letters, digits, `-` and `_`. */
static inline int credential_is_word_byte(int byte)
{
    return isalnum(byte) || byte == '-' || byte == '_';
}
