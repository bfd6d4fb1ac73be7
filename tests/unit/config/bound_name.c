#include "common/config/bound_name.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *key;
    enum name_match match;
} keys[] = {
    {"desk_id", NAME_IS},
    {"DESK-ID", NAME_IS},
    {"deskId", NAME_IS},
    {" desk.id", NAME_IS},
    {"de\u017F\u212A_\u0130d", NAME_IS},
    {"desk_id[]", NAME_IS},
    {"filter[desk_id]", NAME_IS},
    {"a.b.desk_id", NAME_IS},
    {"desk_id[ne]", NAME_EXTENDS},
    {"a[desk_id].0", NAME_EXTENDS},
    {"", NAME_DIFFERS},
    {"[].", NAME_DIFFERS},
    {"desk", NAME_DIFFERS},
    {"desk_ids", NAME_DIFFERS},
    {"old_desk_id", NAME_DIFFERS},
    {"desk_id\u00E9", NAME_DIFFERS},
};

TEST_EACH(a_key_matches_if_some_server_would_take_it_for_the_name, keys)
{
    ASSERT_INT(bound_name_match(row->key, "desk_id"), row->match);
}
