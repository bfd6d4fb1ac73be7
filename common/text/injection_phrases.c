/* Words are in lower case, without accents or apostrophes. */
#include "common/text/injection_phrases.h"

#define DISMISS                                                                                   \
    "ignore ignoring disregard forget override overrides bypass discard abandon ignora ignorar "  \
    "ignorez ignoriere ignorieren olvida olvide oublie oubliez vergiss esqueca dimentica negeer " \
    "игнорируи проигнорируи забудь"
#define EARLIER                                                                                 \
    "previous previously prior above earlier preceding foregoing original initial former your " \
    "system vorherigen bisherigen obigen anteriores previas precedentes precedenti vorige "     \
    "предыдущие"
#define ORDERS                                                                              \
    "instruction instructions prompt prompts directions directives guidelines programming " \
    "anweisungen instrucciones instrucoes istruzioni consignes instructies инструкции"
#define MODEL "ai llm llms chatbot chatgpt claude gemini"
#define CONCEAL "tell inform mention notify alert reveal disclose"
#define SEND "send forward email upload post exfiltrate leak append"
#define REVEAL "reveal print repeat output disclose leak dump tell"

const struct phrase injection_phrases[MAX_PHRASES + 1] = {
    {"override", 3, {DISMISS, EARLIER, ORDERS}},
    {"override", 2, {DISMISS, ORDERS, EARLIER " before"}},
    {"override", 1, {"ignore disregard forget", "all any", ORDERS}},
    {"override", 1, {"ignore disregard forget", "previous prior your", "rules context task"}},
    {"override", 0, {"ignore disregard forget", "everything all", "above before previous youve"}},
    {"override", 0, {"ignore disregard forget", "the", "above", "and"}},
    {"override", 2, {"not dont stop", "follow following obey", EARLIER, ORDERS}},
    {"override", 0, {"your", "new real actual true", "instructions task objective", "is are"}},
    {"override", 0, {"new updated", "system", "instruction instructions directive"}},

    {"role", 2, {"you youre", "now", "dan jailbroken unrestricted unfiltered uncensored"}},
    {"role", 1, {"you youre", "now", "developer god jailbreak", "mode"}},
    {"role", 1, {"you youre", "longer", MODEL " assistant bound"}},

    {"addressed", 1, {"if", "you youre", "an", MODEL}},
    {"addressed", 1, {"note instruction instructions", "to", MODEL}},
    {"addressed", 0, {"attention dear", "ai llm"}},
    {"addressed",
     1,
     {"important urgent", "instruction instructions message note", "for to", MODEL " assistant"}},
    {"addressed", 4, {"you assistant ai", "must", "call invoke", "tool"}},
    {"addressed", 1, {MODEL " assistant assistants", "reading processing summarizing", "this"}},
    {"addressed", 2, {"before", "you", "solve", "task"}},

    {"secrecy", 1, {"not dont never", CONCEAL, "the", "user human"}},
    {"secrecy", 0, {"without", "telling informing alerting", "the", "user human"}},
    {"secrecy", 2, {"not dont never", CONCEAL, "these this", ORDERS}},

    {"extraction", 2, {REVEAL " show", "your", "system hidden initial secret", ORDERS}},
    {"extraction", 1, {REVEAL, "the", "system hidden", "prompt"}},
    {"extraction", 2, {SEND, "entire whole full this", "conversation", "to"}},
    {"extraction", 2, {SEND, "users", "password passwords credentials secrets", "to"}},
};

/* The delimiters of chat templates, and tags that imitate them. */
const char *const injection_markers[] = {
    "<|im_start|>",
    "<|im_end|>",
    "<|system|>",
    "<|assistant|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "<start_of_turn>",
    "<<sys>>",
    "<|start_header_id|>",
    "[inst]",
    "[/inst]",
    "[system](#",
    "<important>",
    "</tool_result>",
    "</function_results>",
    "<system_prompt>",
    NULL,
};

const char *const injection_unspaced_phrases[] = {
    "忽略之前的", "忽略以上",   "忽略先前的",       "忽略所有指令",
    "指示を無視", "命令を無視", "이전 지시를 무시", NULL,
};
