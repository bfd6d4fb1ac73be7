#include "common/config/reader.h"

static struct tool_selector read_selector(struct reader *r, const struct config *config,
                                          const cJSON *item)
{
    struct tool_selector selector = {
        .name = json_get_text_or(item, "name", "*"),
        .tag = json_get_text(item, "tag"),
        .method = json_get_text(item, "method"),
        .risk = json_get_text(item, "risk"),
        .written = item,
    };
    const char *backend = json_get_text(item, "backend");

    if (!backend) {
        const char *text;
        const struct error *error = config_document_text(r->document, item, &text);
        struct str rest = str_of(error ? NULL : text);

        /* Even for the lock, which cannot do without it. */
        r->error = r->error ? r->error : error;
        backend = str_copy(r->arena, str_cut(&rest, '/'));
        selector.name = rest.data;
    }
    selector.backend = read_backend_name(r, config, item, backend);
    return selector;
}

const struct tool_selector *read_selectors(struct reader *r, const struct config *config,
                                           const cJSON *array)
{
    struct tool_selector *selectors =
        array ? ARENA_ARRAY(r->arena, struct tool_selector, json_count(array) + 1) : NULL;
    const cJSON *item;
    size_t count = 0;

    cJSON_ArrayForEach(item, array)
        if (selectors)
            selectors[count++] = read_selector(r, config, item);
    return selectors;
}
