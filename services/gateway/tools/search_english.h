/* What search knows of English, and of how people speak of any API. All of it takes words in lower
 * case. Other languages do without it, and match word for word. */
#pragma once

#include <stdbool.h>

enum search_action {
    ACTION_READ,
    ACTION_CREATE,
    ACTION_UPDATE,
    ACTION_DELETE,
    ACTION_OTHER,
    ACTION_COUNT,
};

/* Cuts off an inflection, in place: "policies" and "policy" both become "polici". */
void english_stem(char *word);

/* Such as "the" and "with", which say nothing about a tool. */
bool english_is_stop_word(const char *word);

/* Such as "what" and "my", which mean something in a question, but not where a tool's text has
 * them. */
bool english_is_pronoun(const char *word);

/* Such as "please", which may come before a request's verb. */
bool english_is_lead_in(const char *word);

/* One word for the two, such as "enable" for "turn on"; or NULL. */
const char *english_phrasal_verb(const char *verb, const char *particle);

/* The words that APIs use for this one, as a list. May be NULL. */
const char *const *english_synonyms(const char *word);

/* What a request that starts with this word asks for. */
enum search_action english_action(const char *word);
