#include "common/base/ascii.h"

#include "tests/unit/support/unit.h"

/* Every byte, at each place of two words and of the bytes that are left over. */
TEST(a_span_ends_at_the_first_byte_that_is_not_plain)
{
    char text[19];

    for (int byte = 0; byte < 256; byte++) {
        bool is_plain = byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';

        for (size_t at = 0; at < sizeof(text); at++) {
            memset(text, at % 2 ? ' ' : 0x7F, sizeof(text));
            text[at] = (char)byte;
            ASSERT_INT(ascii_unescaped_span((struct str){text, sizeof(text)}, 0),
                       is_plain ? sizeof(text) : at);
        }
    }
}
