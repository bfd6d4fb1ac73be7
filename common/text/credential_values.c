#include "common/text/credential_values.h"

#include "common/text/scan.h"

static const char *const remarks[] = {
    "required", "optional", "missing",  "invalid",   "incorrect", "expired",
    "enabled",  "disabled", "redacted", "hidden",    "string",    "true",
    "false",    "null",     "none",     "undefined", NULL,
};

bool credential_values_look_random(struct str value)
{
    size_t digits = 0;
    size_t lower = 0;
    size_t upper = 0;

    for (size_t i = 0; i < value.len; i++) {
        digits += isdigit(scan_byte(value, i)) != 0;
        lower += islower(scan_byte(value, i)) != 0;
        upper += isupper(scan_byte(value, i)) != 0;
    }
    if (scan_is_one_of(scan_byte(value, 0), "$%/<{["))
        return false;
    if (!lower)
        return digits * 8 >= value.len && scan_while(value, 0, isdigit) < value.len;
    return digits || upper * 4 >= value.len; /* more capitals than camelCase has */
}

static int is_mask_byte(int byte)
{
    return scan_is_one_of(byte, "*.xX");
}

static int is_variable_byte(int byte)
{
    return isupper(byte) || isdigit(byte) || byte == '_';
}

static int is_blank_byte(int byte)
{
    return isalpha(byte) || scan_is_one_of(byte, "${}<>[]_-. ");
}

bool credential_values_is_stand_in(struct str value)
{
    int first = scan_byte(value, 0);

    if (scan_while(value, 0, is_mask_byte) == value.len || scan_is_listed(value, remarks))
        return true;
    if (first == '$' && scan_while(value, 1, is_variable_byte) == value.len)
        return true;
    if (scan_while(value, 0, is_blank_byte) < value.len)
        return false;
    return scan_has_nocase(value, 0, "your_") || scan_has_nocase(value, 0, "your-") ||
           (scan_is_one_of(first, "${<[") &&
            scan_is_one_of(scan_byte(value, value.len - 1), "}>]"));
}
