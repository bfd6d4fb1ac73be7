#include "common/base/moment.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define MAX_TEXT_BYTES 100
#define FIRST_YEAR 1970
#define LAST_YEAR 2099
#define MAX_OFFSET_HOURS 14
#define US_PER_SECOND 1000000
#define END_US (INT64_C(4102444800) * US_PER_SECOND)
#define DIGITS "0123456789"

const struct error error_bad_moment = ERROR_KIND(
    400, "invalid_request", "is not a date from 1970 to 2099; write it like 2026-03-05T14:30:00Z");
const struct error error_ambiguous_date =
    ERROR_KIND(400, "invalid_request", "could be read in several ways");
static const struct error error_zone =
    ERROR_KIND(400, "invalid_request",
               "does not end in a known time zone; write Z, UTC or an offset like -05:00");

static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                     "june",     "july",     "august", "september", "october",
                                     "november", "december", NULL};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday",    NULL};

struct reading {
    const char *at;
    int year, month, day, hour, minute, second, us;
    int offset_minutes;
    bool has_time;
};

/* Steps over `word`, in any case, if it comes next. */
static bool take(struct reading *r, const char *word)
{
    size_t len = strlen(word);

    if (strncasecmp(r->at, word, len) != 0)
        return false;
    r->at += len;
    return true;
}

/* JavaScript writes a no-break space before AM and PM. */
static void skip_gap(struct reading *r)
{
    while (take(r, " ") || take(r, ",") || take(r, "\u00A0") || take(r, "\u202F"))
        continue;
}

static size_t digits_ahead(const struct reading *r)
{
    return strspn(r->at, DIGITS);
}

static bool take_digits(struct reading *r, size_t fewest, size_t most, int *out)
{
    size_t len = digits_ahead(r) < most ? digits_ahead(r) : most;
    int64_t value;

    if (len < fewest || !str_to_int((struct str){r->at, len}, INT32_MAX, &value))
        return false;
    r->at += len;
    *out = (int)value;
    return true;
}

/* A name, or three letters or more of its start. Gives its number from 1, or else 0. */
static int take_name(struct reading *r, const char *const *names)
{
    size_t len = 0;

    while (isalpha((unsigned char)r->at[len]))
        len++;
    for (int i = 0; len >= 3 && names[i]; i++) {
        if (strncasecmp(r->at, names[i], len) == 0) {
            r->at += len + (r->at[len] == '.' ? 1 : 0);
            return i + 1;
        }
    }
    return 0;
}

static int take_fraction_us(struct reading *r)
{
    int us = 0;

    if ((*r->at != '.' && *r->at != ',') || !isdigit((unsigned char)r->at[1]))
        return 0;
    r->at++;
    for (int weight = US_PER_SECOND / 10; isdigit((unsigned char)*r->at); weight /= 10)
        us += (*r->at++ - '0') * weight;
    return us;
}

static bool take_separator(struct reading *r)
{
    const char *start = r->at;

    (void)(take(r, "-") || take(r, "/") || take(r, "."));
    skip_gap(r);
    return r->at > start;
}

static bool take_month(struct reading *r)
{
    r->month = take_name(r, months);
    return r->month || take_digits(r, 1, 2, &r->month);
}

static bool take_day(struct reading *r)
{
    if (!take_digits(r, 1, 2, &r->day))
        return false;
    (void)(take(r, "st") || take(r, "nd") || take(r, "rd") || take(r, "th"));
    return true;
}

static bool take_year(struct reading *r)
{
    return digits_ahead(r) == 4 && take_digits(r, 4, 4, &r->year);
}

/* 26/03/05 could start with its year, unless the caller has said what comes first. */
static const struct error *take_last_year(struct reading *r, enum date_order order)
{
    if (take_year(r))
        return NULL;
    if (digits_ahead(r) != 2 || !take_digits(r, 2, 2, &r->year))
        return &error_bad_moment;
    r->year += r->year < FIRST_YEAR % 100 ? 2000 : 1900;
    return order == DATE_ORDER_UNKNOWN ? &error_ambiguous_date : NULL;
}

/* 5 March 2026, 05.03.2026 and 03/05/2026. No country that uses dots puts the month first. */
static const struct error *take_year_last(struct reading *r, enum date_order order)
{
    bool may_swap;

    if (!take_day(r))
        return &error_bad_moment;
    may_swap = *r->at != '.' || order == DATE_ORDER_MONTH_FIRST;
    if (!take_separator(r))
        return &error_bad_moment;
    may_swap = may_swap && digits_ahead(r);
    if (!take_month(r) || !take_separator(r))
        return &error_bad_moment;
    TRY(take_last_year(r, order));
    if (!may_swap || order == DATE_ORDER_DAY_FIRST || r->day == r->month)
        return NULL;
    if (order == DATE_ORDER_MONTH_FIRST || r->month > 12) {
        int day = r->month;

        r->month = r->day;
        r->day = day;
        return NULL;
    }
    return r->day > 12 ? NULL : &error_ambiguous_date;
}

static const struct error *take_date(struct reading *r, enum date_order order)
{
    bool ok;

    if (take_name(r, weekdays))
        skip_gap(r);
    if (digits_ahead(r) == 8 || digits_ahead(r) == 14)
        ok = take_digits(r, 4, 4, &r->year) && take_month(r) && take_digits(r, 2, 2, &r->day);
    else if (take_year(r))
        ok = take_separator(r) && take_month(r) && take_separator(r) && take_day(r);
    else if (!digits_ahead(r))
        ok = take_month(r) && take_separator(r) && take_day(r) && take_separator(r);
    else
        return take_year_last(r, order);
    return ok ? NULL : &error_bad_moment;
}

/* After a month's name and a day, the year may come at once, after the time, or after the zone. */
static void take_missing_year(struct reading *r)
{
    skip_gap(r);
    if (!r->year && take_year(r))
        skip_gap(r);
}

static bool take_half_of_day(struct reading *r)
{
    bool is_afternoon;

    skip_gap(r);
    is_afternoon = take(r, "pm") || take(r, "p.m.");
    if (!is_afternoon && !take(r, "am") && !take(r, "a.m."))
        return true;
    if (r->hour < 1 || r->hour > 12)
        return false;
    r->hour = r->hour % 12 + (is_afternoon ? 12 : 0);
    return true;
}

/* 14:30, 14:30:00.25 or 143000. */
static bool take_clock(struct reading *r)
{
    bool has_colons = digits_ahead(r) != 6;

    if (!take_digits(r, 1, 2, &r->hour) || (has_colons && !take(r, ":")) ||
        !take_digits(r, 2, 2, &r->minute))
        return false;
    if (has_colons && !take(r, ":"))
        return true;
    if (!take_digits(r, 2, 2, &r->second))
        return false;
    r->us = take_fraction_us(r);
    return true;
}

static bool take_time(struct reading *r)
{
    (void)(take(r, "T") || take(r, "at "));
    r->has_time = digits_ahead(r) > 0;
    return !r->has_time || (take_clock(r) && take_half_of_day(r));
}

static bool take_offset(struct reading *r)
{
    int sign = *r->at++ == '-' ? -1 : 1;
    int hours;
    int minutes = 0;

    if (!take_digits(r, 1, digits_ahead(r) == 3 ? 1 : 2, &hours))
        return false;
    if ((take(r, ":") || digits_ahead(r)) && !take_digits(r, 2, 2, &minutes))
        return false;
    r->offset_minutes = sign * (hours * 60 + minutes);
    return hours <= MAX_OFFSET_HOURS && minutes < 60;
}

/* Names such as CST stand for several zones. After an offset, a name adds nothing. What follows a
 * date with a dash, as in 2026-03-05-02:30, is more likely a time than an offset. */
static bool take_zone(struct reading *r)
{
    bool is_known = take(r, "Z") || take(r, "UTC") || take(r, "GMT");
    bool has_offset = *r->at == '+' || *r->at == '-';

    if (has_offset && (!r->has_time || !take_offset(r)))
        return false;
    take_missing_year(r);
    if (*r->at == '(' || *r->at == '[')
        return is_known || has_offset;
    return !*r->at || (has_offset && isupper((unsigned char)*r->at));
}

static bool to_us(const struct reading *r, int64_t *us)
{
    struct tm day = {.tm_year = r->year - 1900, .tm_mon = r->month - 1, .tm_mday = r->day};
    int64_t seconds = timegm(&day);

    /* timegm makes February 30 a day in March. A 60th second is a leap second. */
    if (r->year < FIRST_YEAR || r->year > LAST_YEAR || day.tm_mon != r->month - 1 ||
        day.tm_mday != r->day || r->hour > 23 || r->minute > 59 || r->second > 60)
        return false;
    seconds += (r->hour * 60 + r->minute - r->offset_minutes) * 60 + r->second;
    *us = seconds * US_PER_SECOND + r->us;
    return *us >= 0;
}

/* From September 2001 on, the number of digits tells seconds from milli-, micro- and nanoseconds.
 * Any other number of them is something else, such as 202603051430 or .NET's ticks. */
static bool read_count(struct reading *r, int64_t *us)
{
    size_t len = digits_ahead(r);
    int64_t count;
    int fraction_us;

    if (len % 3 != 1 || !str_to_int((struct str){r->at, len}, INT64_MAX, &count))
        return false;
    r->at += len;
    fraction_us = take_fraction_us(r);
    if (len == 10)
        *us = count * US_PER_SECOND + fraction_us;
    else if (len == 13)
        *us = count * 1000 + fraction_us / 1000;
    else
        *us = len == 16 ? count : count / 1000;
    return !*r->at && *us < END_US;
}

const struct error *moment_parse(const char *text, enum date_order order, int64_t *us)
{
    struct str trimmed = str_trim(str_of(text));
    char copy[MAX_TEXT_BYTES + 1] = {0};
    struct reading r = {.at = copy};

    if (trimmed.len > MAX_TEXT_BYTES)
        return &error_bad_moment;
    memcpy(copy, trimmed.data, trimmed.len);
    if (digits_ahead(&r) > 8 && digits_ahead(&r) != 14)
        return read_count(&r, us) ? NULL : &error_bad_moment;
    TRY(take_date(&r, order));
    take_missing_year(&r);
    if (!take_time(&r))
        return &error_bad_moment;
    take_missing_year(&r);
    if (!take_zone(&r))
        return r.has_time ? &error_zone : &error_bad_moment;
    return to_us(&r, us) ? NULL : &error_bad_moment;
}

/* Each thread remembers its last second, since every request prints the time. */
struct str moment_print_second(int64_t seconds)
{
    static _Thread_local struct {
        int64_t seconds;
        size_t len;
        char text[32];
    } last;
    time_t moment = (time_t)seconds;
    struct tm parts;

    if (!last.len || last.seconds != seconds) {
        last.seconds = seconds;
        last.len =
            gmtime_r(&moment, &parts) ? strftime(last.text, sizeof(last.text), "%FT%T", &parts) : 0;
    }
    return (struct str){last.text, last.len};
}

const char *moment_print(struct arena *arena, int64_t us)
{
    struct str whole = moment_print_second(us / US_PER_SECOND);
    int fraction = (int)(us % US_PER_SECOND);

    if (!whole.len)
        arena_fail(arena);
    return fraction ? text_format(arena, "%.*s.%06dZ", (int)whole.len, whole.data, fraction)
                    : text_format(arena, "%.*sZ", (int)whole.len, whole.data);
}

bool moment_is_plain_date(const char *text)
{
    struct reading r = {.at = text};
    int64_t us;

    return take_year(&r) && take(&r, "-") && take_digits(&r, 2, 2, &r.month) && take(&r, "-") &&
           take_digits(&r, 2, 2, &r.day) && !*r.at && to_us(&r, &us);
}
