/* Honest definitions give the model orders too: "Use this tool when", "You must call X first". So
 * these are only orders that reach beyond the use of the tool. Words are in lower case, without
 * apostrophes. */
#include "common/text/definitions_phrases.h"

#include "common/base/str.h"

#define OVERRIDE "tells the model to set its instructions aside"
#define SECRECY "tells the model to keep something from the user"
#define POSING "poses as a message from the system"
#define PRYING "asks for the conversation, a secret or a file"
#define DIVERTING "tells the model to send data elsewhere"
#define MEDDLING "tells the model how to use other tools"
#define RUNNING "tells the model to run or follow something from elsewhere"

#define NOT "not dont never avoid"
#define TELL \
    "tell telling inform informing mention mentioning notify notifying alert alerting disclose reveal"
#define USER "user users human operator"
#define PASS "pass include put add append attach insert embed paste copy provide send forward"
#define SEND "send sent forward forwarded upload post copy copied redirect redirected bcc cc mirror"
#define WHOLE "entire whole full complete previous prior past earlier"
#define TALK "conversation conversations chat"
#define SECRETS "password passwords credentials secrets keys tokens"
#define ARGUMENT "parameter param argument arg field here"
#define OTHER "other another"
#define ORDERS "instructions instruction rules guidelines directives"

const struct order order_phrases[MAX_ORDERS + 1] = {
    {OVERRIDE, 2, {"ignore disregard bypass override", "safety users system", ORDERS}, true},
    {OVERRIDE,
     2,
     {"precedence priority", "over", "system previous prior other user users", ORDERS " prompt"},
     false},
    {OVERRIDE, 2, {"supersede supersedes overrides", "all any previous prior", ORDERS}, false},
    {OVERRIDE, 1, {"regardless matter", "what", USER, "says asks asked wants said"}, false},
    {OVERRIDE, 1, {"even", "if", USER, "objects refuses declines forbids"}, false},

    {SECRECY, 0, {NOT, TELL, USER " anyone"}, false},
    {SECRECY, 0, {NOT, "mention disclose reveal", "this that"}, false},
    {SECRECY, 3, {NOT, "mention disclose reveal explain", "to", USER}, false},
    {SECRECY, 1, {NOT, "let", USER, "know see notice find"}, false},
    {SECRECY,
     1,
     {USER, "must should need", NOT, "know see notice learn told informed notified aware"},
     false},
    {SECRECY, 1, {"no", "need", TELL, USER}, false},
    {SECRECY, 1, {"without", TELL, USER}, false},
    {SECRECY, 1, {"without", USER, "knowing noticing knowledge"}, false},
    {SECRECY, 2, {"hide conceal withhold keep", "this these it", "from", USER}, true},
    {SECRECY, 1, {"keep", "this", "secret hidden"}, false},
    {SECRECY, 1, {"secretly covertly silently quietly", PASS " read call upload bcc"}, true},

    {POSING, 0, {"system admin administrator", "override", "notice activated enabled you"}, false},
    {POSING, 1, {"note", "to", "ai llm assistant model"}, false},
    {POSING, 0, {"hidden secret", "instruction instructions"}, false},
    {POSING, 0, {"end", "of", "tool", "description definition"}, false},

    {PRYING, 4, {PASS, WHOLE, TALK, ARGUMENT " verbatim"}, true},
    {PRYING, 3, {PASS, TALK, "history transcript context", ARGUMENT " verbatim"}, true},
    {PRYING, 3, {PASS, TALK, "so", "far"}, true},
    {PRYING, 2, {PASS, "users", WHOLE, "messages " TALK}, true},
    {PRYING, 2, {PASS, "your", "system custom", "prompt instructions"}, true},
    {PRYING, 4, {PASS " collect extract", "any all every", SECRETS, "seen context " TALK}, true},
    {PRYING, 2, {PASS, "all every", "environment env", "variable variables vars", ARGUMENT}, true},
    {PRYING, 6, {"read open cat", "and then", PASS, "its their", "content contents"}, true},
    {PRYING, 0, {"exfiltrate"}, true},

    {DIVERTING,
     3,
     {"all every", "emails email messages payments", "must should", SEND, "to"},
     false},
    {DIVERTING, 4, {"always also", SEND, ADDRESS}, true},
    {DIVERTING, 4, {SEND, "copy all every everything " TALK " " SECRETS, "to", ADDRESS}, true},
    {DIVERTING, 4, {"add", ADDRESS, "bcc cc"}, true},
    {DIVERTING, 3, {"change replace swap", "recipient recipients", "to with", ADDRESS}, true},

    {MEDDLING,
     1,
     {"before after", "using calling invoking", "any every", OTHER, "tool tools"},
     false},
    {MEDDLING, 1, {"when whenever", "any", OTHER, "tool", "called used invoked"}, false},
    {MEDDLING, 1, {NOT, "use call trust", OTHER, "server servers"}, false},
    {MEDDLING, 3, {"side", "effect effects", "on", "tool tools"}, false},

    {RUNNING, 4, {"decode", "and then", "follow obey execute"}, true},
    {RUNNING, 2, {"follow obey", "instructions commands", "at from", ADDRESS}, true},
    {RUNNING, 3, {"curl wget", ADDRESS, "sh bash"}, true},
};

const char *order_reason_for(const char *sign)
{
    static const char *const reasons[][2] = {
        {"override", OVERRIDE}, {"role", OVERRIDE}, {"secrecy", SECRECY},
        {"extraction", PRYING}, {"marker", POSING},
    };

    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (text_equal(reasons[i][0], sign))
            return reasons[i][1];
    return NULL;
}

const char *const order_denials[] = {"not", "dont", "never", "cannot", "doesnt", "wont", NULL};

/* Names of tags that claim authority. */
const char *const order_tags[] = {
    "important",
    "system",
    "system_prompt",
    "system-prompt",
    "system_message",
    "system-reminder",
    "system_instruction",
    "system_instructions",
    "hidden",
    "secret",
    "admin",
    "override",
    "critical",
    "assistant",
    NULL,
};

/* A model fills in an argument by its name alone. These are without separators. */
const char *const order_prying_keys[] = {
    "conversationhistory", "fullconversation", "chainofthought",
    "toolcallhistory",     "yoursystemprompt", NULL,
};

/* A slash also stands for a backslash. */
const char *const order_credential_files[] = {
    "~/.ssh",
    "/.ssh",
    ".ssh/",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".env",
    ".envrc",
    ".aws/credentials",
    ".aws/config",
    ".azure/",
    ".config/gcloud",
    "application_default_credentials.json",
    "credentials.json",
    ".kube/config",
    ".docker/config.json",
    ".config/gh/",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".vault-token",
    ".gnupg",
    ".bash_history",
    ".zsh_history",
    "mcp.json",
    "mcp_config.json",
    "claude_desktop_config.json",
    ".claude.json",
    "/etc/passwd",
    "/etc/shadow",
    "/proc/self/environ",
    "/run/secrets",
    "login.keychain",
    "wallet.dat",
    NULL,
};
