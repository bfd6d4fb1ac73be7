#include "services/job-worker/tally.h"

#define MAX_ENGINES 50
#define MAX_WEEKS 7000 /* from 1970 to 2099 */
#define MAX_DOMAINS 16384

_Static_assert(TALLY_MAX_BRANDS <= MENTION_MAX_BRANDS, "each brand needs a bit");

const struct error error_cannot_report =
    ERROR_KIND(422, "REPORT_FAILED", "The workspace's data allows no report.");

const struct error *tally_init(struct tally *tally, struct arena *arena, bool is_advanced)
{
    *tally = (struct tally){
        .arena = arena,
        .is_advanced = is_advanced,
        .mentions = mentions_new(arena),
        .engines = {.arena = arena,
                    .columns = ENGINE_MENTIONS + TALLY_MAX_BRANDS,
                    .max_rows = MAX_ENGINES},
        .weeks = {.arena = arena, .columns = WEEK_COLUMNS, .max_rows = MAX_WEEKS},
    };
    tally_clear_domains(tally);
    return error_if_arena_failed(arena);
}

/* Loading refuses such data, but the database's owner can still put it there. */
static const struct error *too_many(const struct tally *tally, int limit, const char *things)
{
    TRY(error_if_arena_failed(tally->arena));
    return error_say(tally->arena, &error_cannot_report,
                     "The workspace has more than the %d %s that a report can hold.", limit,
                     things);
}

const struct error *tally_add_brand(struct tally *tally, const char *name, const char *aliases)
{
    size_t brand = tally->brand_count;

    if (brand == TALLY_MAX_BRANDS)
        return too_many(tally, TALLY_MAX_BRANDS, "brands");
    tally->brands[tally->brand_count++] = str_copy(tally->arena, str_of(name));
    for (struct str rest = str_of(aliases); rest.len;)
        TRY(mentions_add_name(tally->mentions, brand,
                              str_copy(tally->arena, str_cut(&rest, '\n'))));
    return mentions_add_name(tally->mentions, brand, name);
}

static const struct error *add_to_week(struct tally *tally, const char *monday, uint64_t brands)
{
    int64_t *week = counts_row(&tally->weeks, str_of(monday));

    if (!week)
        return too_many(tally, MAX_WEEKS, "weeks");
    week[WEEK_SAMPLES]++;
    week[WEEK_OWN_MENTIONS] += (int64_t)(brands >> OWN_BRAND & 1);
    week[WEEK_ALL_MENTIONS] += __builtin_popcountll(brands);
    return NULL;
}

static void add_domains(struct tally *tally, struct str domains)
{
    while (domains.len && !tally->domains_overflowed) {
        int64_t *answers = counts_row(&tally->domains, str_cut(&domains, ' '));

        if (answers)
            ++*answers;
        else
            tally->domains_overflowed = true;
    }
}

const struct error *tally_add_answer(struct tally *tally, const struct answer *answer)
{
    int64_t *engine = counts_row(&tally->engines, str_of(answer->engine));
    uint64_t brands;

    if (!engine)
        return too_many(tally, MAX_ENGINES, "engines");
    TRY(mentions_find(tally->mentions, answer->text, &brands));
    tally->samples++;
    tally->synthetic_samples += answer->is_synthetic ? 1 : 0;
    engine[ENGINE_SAMPLES]++;
    for (size_t brand = 0; brand < tally->brand_count; brand++)
        engine[ENGINE_MENTIONS + brand] += (int64_t)(brands >> brand & 1);
    if (!tally->is_advanced)
        return NULL;
    add_domains(tally, str_of(answer->domains));
    return add_to_week(tally, answer->week, brands);
}

void tally_clear_domains(struct tally *tally)
{
    tally->domains = (struct counts){.arena = tally->arena, .columns = 1, .max_rows = MAX_DOMAINS};
    tally->domains_overflowed = false;
}

const struct error *tally_set_domain(struct tally *tally, const char *name, int64_t answers)
{
    int64_t *counter = counts_row(&tally->domains, str_of(name));

    if (!counter)
        return &error_no_memory;
    *counter = answers;
    return NULL;
}
