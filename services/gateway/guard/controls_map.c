#include "services/gateway/guard/controls_map.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "services/gateway/guard/controls_keys.h"

/* One allocation, with the two strings after it. */
struct control {
    const char *key;
    const char *value;
};

struct controls_map {
    pthread_mutex_t lock;
    void *tree; /* of controls, for tsearch */
};

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct control *)a)->key, ((const struct control *)b)->key);
}

static struct control *tree_find(void *const *tree, const char *key)
{
    struct control **node = (struct control **)tfind(&(struct control){.key = key}, tree, compare);

    return node ? *node : NULL;
}

static void tree_remove(void **tree, const char *key)
{
    struct control *control = tree_find(tree, key);

    if (control)
        tdelete(control, tree, compare);
    free(control);
}

/* A failure leaves the old value. */
static const struct error *tree_put(void **tree, const char *key, const char *value)
{
    size_t key_size = strlen(key) + 1;
    size_t value_size = strlen(value) + 1;
    struct control *control = malloc(sizeof *control + key_size + value_size);
    struct control **node;

    if (!control)
        return &error_no_memory;
    control->key = memcpy(control + 1, key, key_size);
    control->value = memcpy((char *)(control + 1) + key_size, value, value_size);
    node = (struct control **)tsearch(control, tree, compare);
    if (!node) {
        free(control);
        return &error_no_memory;
    }
    if (*node != control) {
        free(*node);
        *node = control;
    }
    return NULL;
}

static void release(void *object)
{
    struct controls_map *map = object;

    tdestroy(map->tree, free);
    pthread_mutex_destroy(&map->lock);
}

struct controls_map *controls_map_new(struct arena *arena)
{
    struct controls_map *map = ARENA_NEW(arena, struct controls_map);

    if (map)
        pthread_mutex_init(&map->lock, NULL);
    return arena_own(arena, map, release);
}

const char *controls_map_get(struct controls_map *map, struct arena *arena, const char *key)
{
    const struct control *control;
    const char *value;

    pthread_mutex_lock(&map->lock);
    control = tree_find(&map->tree, key);
    value = control ? str_copy(arena, str_of(control->value)) : NULL;
    pthread_mutex_unlock(&map->lock);
    return value;
}

static const struct error *add_row(void *tree, const PGresult *row)
{
    return tree_put((void **)tree, row_text(row, 0, "key"), row_text(row, 0, "value"));
}

/* Built aside, so that calls never see half of it. */
static const struct error *read_all(struct controls_map *map, struct db *db)
{
    static const char sql[] = "SELECT key, value FROM gateway.controls";
    void *spare = NULL;
    const struct error *error = db_each_row(db, sql, SQL_NO_ARGS, add_row, (void *)&spare);

    if (!error) {
        void *fresh = spare;

        pthread_mutex_lock(&map->lock);
        spare = map->tree;
        map->tree = fresh;
        pthread_mutex_unlock(&map->lock);
    }
    tdestroy(spare, free);
    return error;
}

static const struct error *apply_row(void *context, const PGresult *row)
{
    struct controls_map *map = context;
    const struct error *error = NULL;

    pthread_mutex_lock(&map->lock);
    if (row_text(row, 0, "value"))
        error = add_row((void *)&map->tree, row);
    else
        tree_remove(&map->tree, row_text(row, 0, "key"));
    pthread_mutex_unlock(&map->lock);
    return error;
}

const struct error *controls_map_refresh(struct controls_map *map, struct db *db,
                                         const char *const *owners)
{
    static const char sql[] =
        "SELECT changed AS key, (SELECT value FROM gateway.controls WHERE key = changed) AS value"
        " FROM json_array_elements_text($1) changed";
    cJSON *keys = json_new_array(db->arena);

    if (!owners)
        return read_all(map, db);
    for (; *owners; owners++)
        if (text_starts_with(*owners, CONTROL_KEY_PREFIX))
            json_add(db->arena, keys, J_TEXT(NULL, *owners));
    TRY(error_if_arena_failed(db->arena));
    return json_count(keys)
               ? db_each_row(db, sql, SQL_ARGS(json_print(db->arena, keys)), apply_row, map)
               : NULL;
}
