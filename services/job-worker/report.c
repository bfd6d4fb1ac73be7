#include "services/job-worker/report.h"

#include <inttypes.h>

#include "common/base/buf.h"
#include "common/json/json.h"

#define MAX_TREND_WEEKS 260

static int64_t mentions_of(const struct tally *tally, size_t brand)
{
    int64_t sum = 0;

    for (size_t i = 0; i < tally->engines.row_count; i++)
        sum += tally->engines.rows[i].counters[ENGINE_MENTIONS + brand];
    return sum;
}

/* A JSON number from 0 to 100, to the nearest hundredth. */
static const char *percent(struct arena *arena, int64_t part, int64_t whole)
{
    int64_t hundredths = whole ? (part * 20000 + whole) / (2 * whole) : 0;

    return text_format(arena, "%g", (double)hundredths / 100);
}

static const char *summarize(const struct tally *tally)
{
    struct buf text = buf_new(tally->arena);

    if (tally->topic_is_empty)
        return "The topic has no word to search for: very common ones, such as \"the\" and \"it\", are ignored.";
    if (!tally->samples)
        return "No stored answers match this topic and these dates. Try fewer or other words.";
    if (tally->synthetic_samples == tally->samples)
        buf_add(&text, "Synthetic data. ");
    else if (tally->synthetic_samples)
        buf_format(&text, "Synthetic data in %" PRId64 " of the answers. ",
                   tally->synthetic_samples);
    buf_format(&text, "%s is mentioned in %" PRId64 " of %" PRId64 " %s on this topic",
               tally->brands[OWN_BRAND], mentions_of(tally, OWN_BRAND), tally->samples,
               tally->samples == 1 ? "answer" : "answers");
    for (size_t brand = OWN_BRAND + 1; brand < tally->brand_count; brand++)
        buf_format(&text, ", %s in %" PRId64, tally->brands[brand], mentions_of(tally, brand));
    buf_add(&text, ".");
    if (tally->weeks.row_count > MAX_TREND_WEEKS)
        buf_format(&text, " The trend has only the last %d weeks with answers.", MAX_TREND_WEEKS);
    return buf_text(&text);
}

static const cJSON *observations_of(const struct tally *tally, size_t brand)
{
    cJSON *list = json_new_array(tally->arena);

    for (size_t i = 0; i < tally->engines.row_count; i++) {
        const struct count_row *engine = &tally->engines.rows[i];
        const cJSON *item = JSON(tally->arena, J_TEXT("engine", engine->name),
                                 J_INT("mentions", engine->counters[ENGINE_MENTIONS + brand]),
                                 J_INT("samples", engine->counters[ENGINE_SAMPLES]));

        json_add(tally->arena, list, J_VALUE(NULL, item));
    }
    return list;
}

static const cJSON *competitors(const struct tally *tally)
{
    cJSON *list = json_new_array(tally->arena);

    for (size_t brand = OWN_BRAND + 1; brand < tally->brand_count; brand++) {
        const cJSON *item = JSON(tally->arena, J_TEXT("brand", tally->brands[brand]),
                                 J_VALUE("observations", observations_of(tally, brand)));

        json_add(tally->arena, list, J_VALUE(NULL, item));
    }
    return list;
}

static const cJSON *share_of_voice(const struct tally *tally)
{
    struct arena *arena = tally->arena;
    cJSON *list = json_new_array(arena);
    int64_t all = 0;

    for (size_t brand = 0; brand < tally->brand_count; brand++)
        all += mentions_of(tally, brand);
    for (size_t brand = 0; tally->samples && brand < tally->brand_count; brand++) {
        int64_t mentions = mentions_of(tally, brand);
        const cJSON *item =
            JSON(arena, J_TEXT("brand", tally->brands[brand]), J_INT("mentions", mentions),
                 J_RAW("share_percent", percent(arena, mentions, all)));

        json_add(arena, list, J_VALUE(NULL, item));
    }
    return list;
}

static const cJSON *weekly_trend(const struct tally *tally)
{
    struct arena *arena = tally->arena;
    size_t count = tally->weeks.row_count;
    cJSON *list = json_new_array(arena);

    for (size_t i = count > MAX_TREND_WEEKS ? count - MAX_TREND_WEEKS : 0; i < count; i++) {
        const int64_t *week = tally->weeks.rows[i].counters;
        const cJSON *item =
            JSON(arena, J_TEXT("week", tally->weeks.rows[i].name),
                 J_INT("mentions", week[WEEK_OWN_MENTIONS]), J_INT("samples", week[WEEK_SAMPLES]),
                 J_RAW("share_percent",
                       percent(arena, week[WEEK_OWN_MENTIONS], week[WEEK_ALL_MENTIONS])));

        json_add(arena, list, J_VALUE(NULL, item));
    }
    return list;
}

/* The row that ranks next after `previous`: by its count, and then by name. */
static const struct count_row *next_in_rank(const struct counts *counts,
                                            const struct count_row *previous)
{
    const struct count_row *best = NULL;

    for (size_t i = 0; i < counts->row_count; i++) {
        const struct count_row *row = &counts->rows[i];
        bool comes_later = !previous || *row->counters < *previous->counters ||
                           (*row->counters == *previous->counters && row > previous);

        if (comes_later && (!best || *row->counters > *best->counters))
            best = row;
    }
    return best;
}

static const cJSON *top_domains(const struct tally *tally)
{
    cJSON *list = json_new_array(tally->arena);
    const struct count_row *row = next_in_rank(&tally->domains, NULL);

    for (int rank = 0; row && rank < TALLY_TOP_DOMAINS; rank++) {
        const cJSON *item =
            JSON(tally->arena, J_TEXT("domain", row->name), J_INT("citations", *row->counters));

        json_add(tally->arena, list, J_VALUE(NULL, item));
        row = next_in_rank(&tally->domains, row);
    }
    return list;
}

const char *report_write(const struct tally *tally)
{
    struct arena *arena = tally->arena;
    cJSON *report =
        JSON(arena, J_TEXT("brand", tally->brands[OWN_BRAND]), J_TEXT("summary", summarize(tally)),
             J_VALUE("observations", observations_of(tally, OWN_BRAND)));

    if (tally->is_advanced) {
        json_add(arena, report, J_VALUE("competitors", competitors(tally)));
        json_add(arena, report, J_VALUE("share_of_voice", share_of_voice(tally)));
        json_add(arena, report, J_VALUE("weekly_trend", weekly_trend(tally)));
        json_add(arena, report, J_VALUE("top_domains", top_domains(tally)));
    }
    return json_print(arena, report);
}
