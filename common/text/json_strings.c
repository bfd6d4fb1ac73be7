#include "common/text/json_strings.h"

#include <utf8proc.h>

#include "common/json/scanner.h"
#include "common/text/json_keys.h"
#include "common/text/scan.h"

/* One byte or escape of a string, and what it stands for. */
struct piece {
    size_t written_len;
    size_t len;
    utf8proc_uint8_t bytes[4];
};

static struct piece read_piece(struct str written, size_t at)
{
    struct piece piece = {1, 1, {(utf8proc_uint8_t)written.data[at]}};
    int32_t code;

    if (written.data[at] == '\\') {
        piece.written_len = json_read_escape(written.data + at, &code);
        piece.len = (size_t)utf8proc_encode_char(code, piece.bytes);
    }
    return piece;
}

static struct str without_quotes(struct str token)
{
    return *token.data == '"' ? scan_part(token, 1, token.len - 1) : token;
}

struct str json_strings_decode(struct str token, struct buf *scratch)
{
    struct str written = without_quotes(token);
    char *out;

    if (!memchr(written.data, '\\', written.len))
        return written;
    scratch->len = 0;
    out = buf_reserve(scratch, written.len);
    return out ? (struct str){out, json_decode_string(token, out)} : str_of("");
}

static void add_edited(struct buf *out, struct str token, const struct cuts *cuts,
                       const char *replacement)
{
    struct str written = without_quotes(token);
    size_t kept_from = 0;
    bool was_cut = false;

    buf_add_char(out, '"');
    for (size_t at = 0, decoded_at = 0; at < written.len;) {
        struct piece piece = read_piece(written, at);
        /* A character goes or stays whole, whatever the scanner says. */
        bool is_cut = (piece.bytes[0] & 0xC0) == 0x80 ? was_cut : cuts_has(cuts, decoded_at);

        if (is_cut && !was_cut) {
            buf_add_str(out, scan_part(written, kept_from, at));
            buf_add(out, replacement);
        }
        at += piece.written_len;
        decoded_at += piece.len;
        kept_from = is_cut ? at : kept_from;
        was_cut = is_cut;
    }
    buf_add_str(out, scan_part(written, kept_from, written.len));
    buf_add_char(out, '"');
}

const char *json_strings_edit(struct arena *arena, const char *json, json_strings_scanner *scanner,
                              void *context, const char *replacement)
{
    struct buf scratch = buf_new(arena);
    struct buf out = buf_new(arena);
    struct cuts cuts = cuts_new(arena);
    struct json_string string = {.key = str_of("")};
    struct str text = str_of(json);
    const char *uncopied = text.data;
    bool has_edited_key = false;
    struct json_scanner tokens;
    enum json_token kind;

    json_scanner_init(&tokens, text, JSON_DEPTH_CEILING);
    while ((kind = json_scan(&tokens)) > JSON_TOKEN_ERROR) {
        if (kind == JSON_TOKEN_KEY || kind == JSON_TOKEN_STRING || kind == JSON_TOKEN_NUMBER) {
            string.text = json_strings_decode(tokens.token, &scratch);
            cuts_reset(&cuts, string.text.len);
            scanner(context, string, &cuts);
            if (cuts_any(&cuts)) {
                buf_add_str(&out, (struct str){uncopied, (size_t)(tokens.token.data - uncopied)});
                add_edited(&out, tokens.token, &cuts, replacement);
                uncopied = tokens.token.data + tokens.token.len;
                has_edited_key = has_edited_key || kind == JSON_TOKEN_KEY;
            }
        }
        if (kind != JSON_TOKEN_PUNCTUATION)
            string.key = kind == JSON_TOKEN_KEY ? without_quotes(tokens.token) : str_of("");
    }
    if (uncopied != text.data) {
        buf_add(&out, uncopied);
        json = has_edited_key ? json_keys_set_apart(arena, json, buf_text(&out)) : buf_text(&out);
    }
    return kind == JSON_TOKEN_ERROR || arena_failed(arena) ? "null" : json;
}
