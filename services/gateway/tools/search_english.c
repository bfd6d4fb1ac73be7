#include "services/gateway/tools/search_english.h"

#include <string.h>

#include "common/base/str.h"

#define SHORTEST_STEM 3

static const char stop_words[] =
    "a about am an and are as at be been by can could did do does for from had has have here if in "
    "into is it its of on or please s should so t that the there these this those to was were will "
    "with would";

static const struct {
    const char *words;
    const char *const *synonyms;
    enum search_action action;
} senses[] = {
    {"get show view see read fetch retrieve display look what which", LIST("get", "list"),
     ACTION_READ},
    {"who", LIST("get", "list", "user"), ACTION_READ},
    {"find", LIST("search", "list"), ACTION_READ},
    {"list search check download when where many much is are does did has have", NULL, ACTION_READ},
    {"create add new make open start register", LIST("create", "add"), ACTION_CREATE},
    {"submit send post upload generate", NULL, ACTION_CREATE},
    {"update change edit modify set rename replace", LIST("update", "set"), ACTION_UPDATE},
    {"configure", NULL, ACTION_UPDATE},
    {"delete remove drop clear erase destroy revoke discard purge", LIST("delete", "remove"),
     ACTION_DELETE},
    {"stop abort", LIST("cancel", "stop"), ACTION_OTHER},
    {"activate enable", LIST("enable", "activate"), ACTION_OTHER},
    {"deactivate disable", LIST("disable", "deactivate"), ACTION_OTHER},
    {"i me my mine", LIST("authenticated", "current", "me", "my"), ACTION_OTHER},
    {"people person someone", LIST("user"), ACTION_OTHER},
};

static const struct {
    const char *verbs;
    const char *particle;
    const char *meaning;
} phrasal_verbs[] = {
    {"turn switch", "on", "enable"},
    {"turn switch", "off", "disable"},
    {"set", "up", "create"},
};

/* Only if `keep` letters are left. */
static bool cut_suffix(char *word, const char *suffix, size_t keep)
{
    size_t len = strlen(word);

    if (len < keep + strlen(suffix) || !text_ends_with(word, suffix))
        return false;
    word[len - strlen(suffix)] = '\0';
    return true;
}

/* The second r of "starred", but not the second l of "installed". */
static void undouble(char *word)
{
    size_t len = strlen(word);

    if (len > SHORTEST_STEM && word[len - 1] == word[len - 2] && strchr("bdgmnprt", word[len - 1]))
        word[len - 1] = '\0';
}

void english_stem(char *word)
{
    if (!text_ends_with(word, "ss") && !text_ends_with(word, "us"))
        cut_suffix(word, "s", 2);
    if (cut_suffix(word, "ing", SHORTEST_STEM) || cut_suffix(word, "ed", SHORTEST_STEM))
        undouble(word);
    cut_suffix(word, "e", SHORTEST_STEM);
    if (strlen(word) > SHORTEST_STEM && text_ends_with(word, "y"))
        word[strlen(word) - 1] = 'i';
}

bool english_is_stop_word(const char *word)
{
    return text_has_word(stop_words, word);
}

bool english_is_pronoun(const char *word)
{
    return text_has_word("how i me my our us we what when where which who you your", word);
}

bool english_is_lead_in(const char *word)
{
    return text_has_word("can could do how i need please to want we would you", word);
}

const char *english_phrasal_verb(const char *verb, const char *particle)
{
    for (size_t i = 0; i < COUNT_OF(phrasal_verbs); i++)
        if (text_has_word(phrasal_verbs[i].verbs, verb) &&
            text_equal(phrasal_verbs[i].particle, particle))
            return phrasal_verbs[i].meaning;
    return NULL;
}

const char *const *english_synonyms(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(senses); i++)
        if (text_has_word(senses[i].words, word))
            return senses[i].synonyms;
    return NULL;
}

enum search_action english_action(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(senses); i++)
        if (text_has_word(senses[i].words, word))
            return senses[i].action;
    return ACTION_OTHER;
}
