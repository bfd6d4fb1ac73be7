#include "common/base/moment.h"

#include "tests/unit/support/unit.h"

#define DAY "2026-03-05T00:00:00Z"
#define TIME "2026-03-05T14:30:00Z"

static const char *reading_of(struct arena *arena, const char *text, enum date_order order)
{
    int64_t us;

    return moment_parse(text, order, &us) ? NULL : moment_print(arena, us);
}

static const struct {
    const char *text, *moment;
} spellings[] = {
    {"2026-03-05", DAY},
    {" 2026/3/5\t", DAY},
    {"2026.03.05", DAY},
    {"20260305", DAY},
    {"2026-Mar-05", DAY},
    {"5 March 2026", DAY},
    {"05-MAR-2026", DAY},
    {"March 5th, 2026", DAY},
    {"Thursday, Mar. 5, 2026", DAY},
    {"2026-03-05 UTC", DAY},
    {"1 Sept 2026", "2026-09-01T00:00:00Z"},
    {"2024-02-29", "2024-02-29T00:00:00Z"},

    {TIME, TIME},
    {"2026-03-05t14:30:00z", TIME},
    {"2026-03-05 14:30", TIME},
    {"20260305T143000Z", TIME},
    {"20260305143000", TIME},
    {"2026-03-05T20:00:00+05:30", TIME},
    {"2026-03-05T09:30:00-0500", TIME},
    {"2026-03-06 04:30:00+14", TIME},
    {"2026-03-05 15:30:00 +0100 CET", TIME},
    {"2026-03-05T15:30+01:00[Europe/Paris]", TIME},
    {"2026-03-05T14:30Z[UTC]", TIME},
    {"Thu, 05 Mar 2026 14:30:00 GMT", TIME},
    {"Thu Mar 05 2026 15:30:00 GMT+0100 (Central European Standard Time)", TIME},
    {"Thu Mar  5 14:30:00 2026", TIME},
    {"Thu Mar  5 14:30:00 UTC 2026", TIME},
    {"Thu Mar 05 14:30:00 +0000 2026", TIME},
    {"Thu Mar 5 15:30:00 2026 +0100", TIME},
    {"March 5, 2026 at 2:30\u202FPM", TIME},
    {"5 Mar 2026, 2:30:00 p.m.", TIME},
    {"2026-03-05 12:00 AM", DAY},
    {"2026-03-05 12:00 PM", "2026-03-05T12:00:00Z"},
    {"2026-03-05 14:30:00,25", "2026-03-05T14:30:00.250000Z"},
    {"2026-03-05T14:30:00.000001999Z", "2026-03-05T14:30:00.000001Z"},
    {"2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"},
    {"1970-01-01", "1970-01-01T00:00:00Z"},
    {"2099-12-31 23:59:59", "2099-12-31T23:59:59Z"},

    {"1772721000", TIME},
    {"1772721000.25", "2026-03-05T14:30:00.250000Z"},
    {"1772721000250", "2026-03-05T14:30:00.250000Z"},
    {"1772721000000250", "2026-03-05T14:30:00.000250Z"},
    {"1772721000000250999", "2026-03-05T14:30:00.000250Z"},
};

TEST_EACH(the_usual_spellings_are_read_in_any_date_order, spellings)
{
    ASSERT_TEXT(reading_of(arena, row->text, DATE_ORDER_UNKNOWN), row->moment);
    ASSERT_TEXT(reading_of(arena, row->text, DATE_ORDER_DAY_FIRST), row->moment);
    ASSERT_TEXT(reading_of(arena, row->text, DATE_ORDER_MONTH_FIRST), row->moment);
}

TEST(a_moment_is_in_microseconds)
{
    int64_t us;

    ASSERT_OK(moment_parse(TIME, DATE_ORDER_UNKNOWN, &us));
    ASSERT_INT(us, INT64_C(1772721000000000));
}

#define MAY_3 "2026-05-03T00:00:00Z"
#define MARCH_25 "2026-03-25T00:00:00Z"

static const struct {
    const char *text, *unaided, *day_first, *month_first;
} orders[] = {
    {"05/03/2026", NULL, DAY, MAY_3},
    {"5-3-2026", NULL, DAY, MAY_3},
    {"05.03.2026", DAY, DAY, MAY_3},
    {"25/03/2026", MARCH_25, MARCH_25, NULL},
    {"3/25/2026", MARCH_25, NULL, MARCH_25},
    {"3/3/2026", "2026-03-03T00:00:00Z", "2026-03-03T00:00:00Z", "2026-03-03T00:00:00Z"},
    {"5/3/26", NULL, DAY, MAY_3},
    {"25.03.26", NULL, MARCH_25, NULL},
    {"5-Mar-26 14:30", NULL, TIME, TIME},
    {"31/12/99", NULL, "1999-12-31T00:00:00Z", NULL},
};

TEST_EACH(a_date_with_two_readings_needs_an_order, orders)
{
    int64_t us;

    ASSERT_TEXT(reading_of(arena, row->text, DATE_ORDER_UNKNOWN), row->unaided);
    ASSERT_TEXT(reading_of(arena, row->text, DATE_ORDER_DAY_FIRST), row->day_first);
    ASSERT_TEXT(reading_of(arena, row->text, DATE_ORDER_MONTH_FIRST), row->month_first);
    if (!row->unaided)
        ASSERT_ERROR(moment_parse(row->text, DATE_ORDER_UNKNOWN, &us), error_ambiguous_date, "");
}

static const char *const not_moments[] = {
    "",
    "yesterday",
    "2026",
    "2026-03",
    "March 2026",
    "March 5",
    "March 5 14:30",
    "2026-02-29",
    "2026-13-01",
    "2026-03-00",
    "2026-03-051",
    "31/31/2026",
    "1969-12-31",
    "2100-01-01",
    "1970-01-01T00:00+01:00",
    "2026-03-05 24:00",
    "2026-03-05 14:60",
    "2026-03-05 14",
    "2026-03-05 14:30 PM",
    "2026-03-05 0:30 AM",
    "2026-03-05-2:30 PM",
    "2026-03-05-12",
    "2026-03-05 or so",
    "0",
    "-1772721000",
    "1772721000s",
    "4102444800",
    "46086.6",            /* a spreadsheet's count of days */
    "202603051430",       /* not 1976 in milliseconds */
    "20260305143000250",  /* nor this in microseconds */
    "639083178000000000", /* .NET's ticks, not 1990 in nanoseconds */
    "99999999999999999999",
};

TEST_EACH(anything_else_is_refused, not_moments)
{
    int64_t us;

    ASSERT_ERROR(moment_parse(*row, DATE_ORDER_UNKNOWN, &us), error_bad_moment, "");
}

static const char *const not_zones[] = {"CST",  "+",       "+1:5", "+01:60",  "-15:30",
                                        "Zulu", "(Paris)", "0100", "+01:00 1"};

TEST_EACH(a_zone_is_never_guessed, not_zones)
{
    int64_t us;
    const struct error *error =
        moment_parse(text_format(arena, "2026-03-05 14:30 %s", *row), DATE_ORDER_UNKNOWN, &us);

    ASSERT_HAS(error ? error->message : "", "time zone");
}

TEST(a_moment_has_at_most_100_bytes)
{
    const char *longest = text_format(arena, "2026-03-05 14:30:00.%s", repeated("0", 80));

    ASSERT_TEXT(reading_of(arena, longest, DATE_ORDER_UNKNOWN), TIME);
    ASSERT_TEXT(reading_of(arena, text_format(arena, "%s0", longest), DATE_ORDER_UNKNOWN), NULL);
}

static const char *const not_plain[] = {"",           "2026-3-5",    "2026/03/05", "20260305",
                                        "2026-02-29", " 2026-03-05", TIME,         "1969-12-31"};

TEST_EACH(a_plain_date_has_one_spelling, not_plain)
{
    ASSERT(moment_is_plain_date("2024-02-29"));
    ASSERT(!moment_is_plain_date(*row));
}
