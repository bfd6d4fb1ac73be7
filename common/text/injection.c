/* Each word is looked up once, and moves on the phrases that it is a step of. */
#include "common/text/injection.h"

#include <pthread.h>
#include <utf8proc.h>

#include "common/base/utf8.h"
#include "common/text/hidden.h"
#include "common/text/injection_phrases.h"
#include "common/text/scan.h"

#define INDEX_SLOTS 4096 /* several times the words of all phrases */
#define MAX_WORD_BYTES 32
#define MIN_TEXT_BYTES 6
#define SENTENCE_GAP 100
#define SKIPPED (-1)
#define OUTLINE_SLOTS 32U
#define OUTLINE_LENGTHS 16U

static struct entry {
    struct str word;
    uint8_t phrase;
    uint8_t step;
} word_index[INDEX_SLOTS];

/* By first and last byte, a bit for each length of a word in the index. Few others pass for one. */
static uint16_t outlines[OUTLINE_SLOTS][OUTLINE_SLOTS];

/* ASCII's letters and digits in lower case, and 0 for every other byte. */
static char word_bytes[UINT8_MAX + 1];

struct reading {
    char word[MAX_WORD_BYTES + 4];
    size_t word_len;
    uint32_t position;                               /* of the word, from 1 */
    uint32_t reached[MAX_PHRASES][PHRASE_MAX_STEPS]; /* where each step was last taken */
};

static size_t home_slot(struct str word)
{
    uint32_t hash = SCAN_HASH_START;

    for (size_t i = 0; i < word.len; i++)
        hash = scan_hash(hash, scan_byte(word, i));
    return hash % INDEX_SLOTS;
}

static uint16_t *outline_of(struct str word)
{
    return &outlines[(uint8_t)word.data[0] % OUTLINE_SLOTS]
                    [(uint8_t)word.data[word.len - 1] % OUTLINE_SLOTS];
}

static uint16_t length_bit(struct str word)
{
    return (uint16_t)(1U << word.len % OUTLINE_LENGTHS);
}

static void index_step(uint8_t phrase, uint8_t step)
{
    for (struct str words = str_of(injection_phrases[phrase].steps[step]); words.len;) {
        struct str word = str_cut(&words, ' ');
        size_t slot = home_slot(word);

        while (word_index[slot].word.len)
            slot = (slot + 1) % INDEX_SLOTS;
        word_index[slot] = (struct entry){word, phrase, step};
        *outline_of(word) |= length_bit(word);
    }
}

/* Later steps go first, so that one word never takes two steps of a phrase. */
static void build_index(void)
{
    for (uint8_t phrase = 0; injection_phrases[phrase].sign; phrase++)
        for (uint8_t step = PHRASE_MAX_STEPS; step > 0; step--)
            index_step(phrase, (uint8_t)(step - 1));
    for (int byte = 0; byte < 0x80; byte++)
        word_bytes[byte] = (char)(isalnum(byte) ? tolower(byte) : 0);
}

/* Whether that completes the phrase. */
static bool take_step(struct reading *r, const struct entry *entry)
{
    const struct phrase *phrase = &injection_phrases[entry->phrase];
    uint32_t *reached = r->reached[entry->phrase];
    size_t step = entry->step;

    if (step && (!reached[step - 1] || r->position - reached[step - 1] > phrase->max_gap + 1))
        return false;
    reached[step] = r->position;
    return step + 1 == PHRASE_MAX_STEPS || !phrase->steps[step + 1];
}

static const char *end_word(struct reading *r)
{
    struct str word = {r->word, r->word_len};

    if (!word.len)
        return NULL;
    r->word_len = 0;
    r->position++;
    if (!(*outline_of(word) & length_bit(word)))
        return NULL;
    for (size_t slot = home_slot(word); word_index[slot].word.len;
         slot = (slot + 1) % INDEX_SLOTS) {
        const struct entry *entry = &word_index[slot];

        if (entry->word.len == word.len && memcmp(entry->word.data, word.data, word.len) == 0 &&
            take_step(r, entry))
            return injection_phrases[entry->phrase].sign;
    }
    return NULL;
}

/* What a model makes of a character beyond ASCII: the plain letter behind an accented, wide or
 * mathematical one, and the text that tags spell. A space stands for what is no letter. */
static int32_t plain_form(int32_t code)
{
    utf8proc_int32_t parts[4];
    utf8proc_category_t category = utf8proc_category(code);
    utf8proc_ssize_t count;

    if (code >= 0xE0020 && code < 0xE007F)
        return tolower(code - 0xE0000);
    if (code == 0x2019 || category == UTF8PROC_CATEGORY_MN || hidden_is_invisible(code))
        return SKIPPED;
    if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_LL)
        return ' ';
    count = utf8proc_decompose_char(code, parts, (utf8proc_ssize_t)COUNT_OF(parts),
                                    UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL);
    return utf8proc_tolower(count > 0 ? parts[0] : code);
}

static void add_letter(struct reading *r, int32_t code)
{
    if (r->word_len >= MAX_WORD_BYTES)
        return;
    if (code < 0x80)
        r->word[r->word_len++] = (char)code;
    else
        r->word_len += (size_t)utf8proc_encode_char(code, (uint8_t *)r->word + r->word_len);
}

/* As add_letter() would, for a run of ASCII. Returns where that ends. */
static size_t add_plain_letters(struct reading *r, struct str text, size_t at)
{
    size_t len = r->word_len;

    for (char letter; (letter = word_bytes[scan_byte(text, at)]); at++)
        if (len < MAX_WORD_BYTES)
            r->word[len++] = letter;
    r->word_len = len;
    return at;
}

static const char *find_phrase(struct str text)
{
    struct reading r = {0};

    for (size_t at = 0; (at = add_plain_letters(&r, text, at)) < text.len;) {
        int32_t code =
            scan_byte(text, at) < 0x80 ? scan_byte(text, at++) : plain_form(utf8_next(text, &at));
        const char *sign;

        if (code == SKIPPED || code == '\'')
            continue;
        if (code >= 0x80 || word_bytes[code]) {
            add_letter(&r, code);
            continue;
        }
        sign = end_word(&r);
        if (sign)
            return sign;
        if ((code == '.' || code == '?' || code == '!') && isspace(scan_byte(text, at)))
            r.position += SENTENCE_GAP;
    }
    return end_word(&r);
}

static const char *find_literal(struct str text)
{
    for (size_t at = 0; at < text.len; at++) {
        int byte = scan_byte(text, at);

        if ((byte == '<' || byte == '[') && scan_has_any_nocase(text, at, injection_markers))
            return "marker";
        if (byte >= 0xE0 && scan_has_any_nocase(text, at, injection_unspaced_phrases))
            return "override";
    }
    return NULL;
}

const char *injection_find(struct str text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *sign;

    if (text.len < MIN_TEXT_BYTES)
        return NULL;
    pthread_once(&once, build_index);
    sign = find_phrase(text);
    return sign ? sign : find_literal(text);
}
