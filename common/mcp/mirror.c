#include "common/mcp/mirror.h"

#include "common/base/utf8.h"
#include "common/crypto/base64.h"

#define TOKEN_ALPHABET STR_ALPHANUMERIC "!#$%&'*+-.^_`|~"
#define MAX_NAME_BYTES 200

bool mirror_is_header_name(const char *name)
{
    return text_is_made_of(name, TOKEN_ALPHABET, MAX_NAME_BYTES);
}

const char *mirror_value(struct arena *arena, struct str text)
{
    const char *plain = str_copy(arena, text);

    if (utf8_is_text(text) && text_is_printable(plain) && str_trim(text).len == text.len &&
        !text_starts_with(plain, "=?base64?"))
        return plain;
    return text_format(arena, "=?base64?%s?=", base64_encode(arena, text));
}

void mirror_arguments(struct arena *arena, const cJSON *schema, const cJSON *arguments,
                      cJSON *headers)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *property;

    cJSON_ArrayForEach(property, properties) {
        const cJSON *value = json_get(arguments, str_of(property->string).data);
        const char *name = json_get_text(property, "x-mcp-header");
        enum json_kind kind = json_kind(value);

        if (kind == JSON_OBJECT)
            mirror_arguments(arena, property, value, headers);
        else if (kind > JSON_NULL && kind != JSON_ARRAY && mirror_is_header_name(name))
            json_set(arena, headers,
                     J_TEXT(text_format(arena, "Mcp-Param-%s", name),
                            kind == JSON_STRING ? mirror_value(arena, json_bytes(arena, value))
                                                : json_print(arena, value)));
    }
}
