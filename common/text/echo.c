/* The text is reduced to a plain view, which is searched, and each match is traced back. */
#include "common/text/echo.h"

#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/text/hidden.h"
#include "common/text/scan.h"

#define MIN_SECRET_BYTES 8
#define BASE64_GROUP 3
/* The secret and the password in it: each as it is, decoded, and at three offsets in base64. */
#define MAX_FORMS (2 * (2 + BASE64_GROUP))
#define NO_BYTE (-1)
#define BLOCK_BYTES 16

struct form {
    struct str view;
    size_t before; /* base64 characters on each side that mix the secret's bits with others */
    size_t after;
};

struct echo {
    struct str token;
    bool is_basic;
    struct form forms[MAX_FORMS]; /* made when a text first has room for one */
    size_t form_count;
    size_t shortest; /* no form is shorter */
    struct buf view;
    struct cuts matches; /* in the view */
    struct cuts sequels; /* the same, without the first byte of each */
};

/* Makes one of base64's two alphabets, and of a space and the plus that a form turns into one. */
static int fold(int byte)
{
    if (byte == '-' || byte == ' ')
        return '+';
    return byte == '_' ? '/' : byte;
}

static int take_percent_escape(struct str text, size_t *at)
{
    /* A URL within a URL is encoded again. */
    while (scan_hex_pair(text, *at) == '%' && scan_hex_pair(text, *at + 2) >= 0)
        *at += 2;
    *at += 2;
    return scan_hex_pair(text, *at - 2);
}

/* Steps over what makes one byte of the view, or none. */
static int take(struct str text, size_t *at, bool decodes)
{
    int byte = scan_byte(text, *at);
    size_t next = *at;

    if (byte >= 0xC0 && hidden_is_invisible(utf8_next(text, &next))) {
        *at = next;
        return NO_BYTE;
    }
    *at += 1;
    if (!decodes)
        return fold(byte);
    if (byte == '%' && scan_hex_pair(text, *at) >= 0)
        return fold(take_percent_escape(text, at));
    if (byte == '\\' && scan_has(text, *at, "u00") && scan_hex_pair(text, *at + 3) >= 0) {
        *at += 5;
        return fold(scan_hex_pair(text, *at - 2));
    }
    return byte == '\\' || byte == '\r' || byte == '\n' ? NO_BYTE : fold(byte);
}

/* Folds a block, and says whether take() would have done just that. The loop has a fixed length and
 * no branches, so that compilers make vector code of it. */
static bool fold_block(const char *restrict block, bool decodes, char *restrict out)
{
    uint8_t is_wide = 0;
    uint8_t is_encoded = 0;

    for (size_t i = 0; i < BLOCK_BYTES; i++) {
        uint8_t byte = (uint8_t)block[i];

        is_wide |= byte >= 0xC0;
        is_encoded |= (byte < ' ') | (byte == '%') | (byte == '\\');
        out[i] = (char)fold(byte);
    }
    return !is_wide && !(decodes && is_encoded);
}

static struct str make_view(struct str text, bool decodes, struct buf *view)
{
    size_t len = 0;
    char *out;

    view->len = 0;
    out = buf_reserve(view, text.len);
    if (!out)
        return str_of("");
    for (size_t at = 0; at < text.len;) {
        size_t block_end = at + BLOCK_BYTES;

        if (block_end <= text.len && fold_block(text.data + at, decodes, out + len)) {
            at = block_end;
            len += BLOCK_BYTES;
        }
        while (at < block_end && at < text.len) {
            int byte = take(text, &at, decodes);

            if (byte != NO_BYTE)
                out[len++] = (char)byte;
        }
    }
    return (struct str){out, len};
}

static bool has_encodings(struct str text)
{
    return memchr(text.data, '%', text.len) || memchr(text.data, '\\', text.len) ||
           memchr(text.data, '\n', text.len);
}

static void add_form(struct echo *echo, struct form form, bool decodes)
{
    struct buf view = buf_new(echo->view.arena);

    form.view = make_view(form.view, decodes, &view);
    if (form.view.len < MIN_SECRET_BYTES)
        return;
    echo->forms[echo->form_count++] = form;
    echo->shortest = form.view.len < echo->shortest ? form.view.len : echo->shortest;
}

static void add_forms(struct echo *echo, struct str secret)
{
    if (secret.len < MIN_SECRET_BYTES)
        return;
    add_form(echo, (struct form){.view = secret}, false);
    if (has_encodings(secret))
        add_form(echo, (struct form){.view = secret}, true);
    for (size_t head = 0; head < BASE64_GROUP; head++) {
        size_t tail = (secret.len - head) % BASE64_GROUP;
        struct str groups = scan_part(secret, head, secret.len - tail);

        add_form(echo,
                 (struct form){.view = str_of(base64_encode(echo->view.arena, groups)),
                               .before = head ? head + 1 : 0,
                               .after = tail ? tail + 1 : 0},
                 false);
    }
}

/* Some APIs take their key as the user name, with a short password or none. */
static struct str basic_password(struct arena *arena, struct str encoded)
{
    struct str password;
    struct str user;

    if (!base64_decode(arena, encoded, &password))
        return str_of("");
    user = str_cut(&password, ':');
    return password.len >= MIN_SECRET_BYTES ? password : user;
}

static void make_forms(struct echo *echo)
{
    echo->shortest = SIZE_MAX;
    add_forms(echo, echo->token);
    if (echo->is_basic)
        add_forms(echo, basic_password(echo->view.arena, echo->token));
}

/* A view leaves nothing out of a plain token, and base64 only the bytes beyond its whole groups. */
static size_t least_form_bytes(const struct echo *echo)
{
    struct str token = echo->token;
    bool is_whole =
        !echo->is_basic && scan_printable(token, 0) == token.len && !has_encodings(token);

    return is_whole ? token.len - (size_t)2 * (BASE64_GROUP - 1) : MIN_SECRET_BYTES;
}

struct echo *echo_new(struct arena *arena, struct secret secret)
{
    struct str whole = str_of(secret.reveal);
    const char *space = strrchr(whole.data, ' ');
    struct str token = space && strlen(space + 1) >= MIN_SECRET_BYTES ? str_of(space + 1) : whole;
    struct echo *echo = token.len < MIN_SECRET_BYTES ? NULL : ARENA_NEW(arena, struct echo);

    if (!echo)
        return NULL;
    *echo = (struct echo){.token = token,
                          .is_basic = scan_has_nocase(whole, 0, "basic "),
                          .view = buf_new(arena),
                          .matches = cuts_new(arena),
                          .sequels = cuts_new(arena)};
    echo->shortest = least_form_bytes(echo);
    return echo;
}

size_t echo_least_bytes(const struct echo *echo)
{
    return echo->shortest;
}

static bool is_base64_at(struct str view, size_t at)
{
    return isalnum(scan_byte(view, at)) || scan_is_one_of(scan_byte(view, at), "+/");
}

static void match_form(struct echo *echo, const struct form *form, struct str view)
{
    const char *found;
    size_t end = 0;

    while ((found = memmem(view.data + end, view.len - end, form->view.data, form->view.len))) {
        size_t start = (size_t)(found - view.data);
        size_t before = 0;
        size_t after = 0;

        end = start + form->view.len;
        while (before < form->before && before < start && is_base64_at(view, start - before - 1))
            before++;
        while (after < form->after && is_base64_at(view, end + after))
            after++;
        cuts_add(&echo->matches, start - before, end + after);
        cuts_add(&echo->sequels, start - before + 1, end + after);
    }
}

static void search_view(struct echo *echo, struct str text, bool decodes, struct cuts *cuts)
{
    struct str view = make_view(text, decodes, &echo->view);

    cuts_reset(&echo->matches, view.len);
    cuts_reset(&echo->sequels, view.len);
    for (size_t i = 0; i < echo->form_count; i++)
        match_form(echo, &echo->forms[i], view);
    for (size_t at = 0, view_at = 0; cuts_any(&echo->matches) && at < text.len;) {
        size_t start = at;
        bool is_in_view = take(text, &at, decodes) != NO_BYTE;

        /* What the view leaves out goes if it splits a match, and stays if it parts two. */
        if (cuts_has(is_in_view ? &echo->matches : &echo->sequels, view_at))
            cuts_add(cuts, start, at);
        view_at += is_in_view;
    }
}

void echo_find(struct echo *echo, struct str text, struct cuts *cuts)
{
    if (text.len < echo->shortest)
        return;
    if (!echo->form_count)
        make_forms(echo);
    /* Both views, since a stray % before the secret would swallow its start in the decoded one. */
    search_view(echo, text, false, cuts);
    if (has_encodings(text))
        search_view(echo, text, true, cuts);
}
