#include "common/text/images.h"

#include "common/text/image_url.h"
#include "common/text/scan.h"

#define LABEL_SLOTS 1024

struct search {
    struct str text;
    const char *const *trusted_hosts;
    /* By hash, the labels that images refer to. A collision only makes one more URL be checked. */
    bool is_image_label[LABEL_SLOTS];
};

/* A destination may be on the next line, which may be in a block quote. */
static int is_lead_byte(int byte)
{
    return isspace(byte) || byte == '>';
}

/* As in CommonMark, "Links". `closer` is '>', ')' or, in a definition, a space. */
static size_t destination_end(struct str text, size_t at, char closer)
{
    size_t depth = 0;

    for (; at < text.len; at++) {
        int byte = scan_byte(text, at);

        /* It counts as a blank, and comes before any other destination: no byte is read for two. */
        if (byte == ']')
            return at + 1;
        if (byte == '\\' && scan_is_one_of(scan_byte(text, at + 1), "\\()>"))
            at++;
        else if ((byte == closer && !depth) || (closer != '>' && isspace(byte)))
            break;
        else if (closer == ')')
            depth = depth + (byte == '(') - (byte == ')');
    }
    return at;
}

static bool destination_is_suspect(const struct search *s, size_t at, char closer)
{
    at = scan_while(s->text, at, is_lead_byte);
    if (scan_byte(s->text, at) == '<') {
        closer = '>';
        at++;
    }
    return image_url_carries_data(scan_part(s->text, at, destination_end(s->text, at, closer)),
                                  s->trusted_hosts);
}

static size_t label_end(struct str text, size_t bracket)
{
    size_t at = bracket + 1;

    while (at < text.len && text.data[at] != '[' && text.data[at] != ']')
        at += text.data[at] == '\\' ? 2 : 1;
    return at;
}

/* For the label that opens at `bracket`. Case and spacing do not tell labels apart. */
static size_t label_slot(struct str text, size_t bracket)
{
    size_t end = label_end(text, bracket);
    uint32_t hash = SCAN_HASH_START;

    for (size_t at = bracket + 1; at < end; at++)
        if (isalnum(scan_byte(text, at)))
            hash = scan_hash(hash, tolower(scan_byte(text, at)));
    return hash % LABEL_SLOTS;
}

/* Also notes the labels of ![label] and ![text][label]. */
static bool has_inline_image(struct search *s)
{
    uint64_t open = 0; /* a bit for each open bracket, innermost lowest: whether it is an image's */
    /* Code or HTML in an image's text can hide brackets. Any link in the paragraph may then be it.
     */
    bool is_unsure = false;

    for (size_t at = 0; at < s->text.len; at++) {
        int byte = scan_byte(s->text, at);

        if (byte == '\\') {
            at++;
        } else if (scan_has(s->text, at, "\n\n")) {
            open = 0;
            is_unsure = false;
        } else if (byte == '`' || byte == '<') {
            is_unsure = is_unsure || open;
        } else if (byte == '[') {
            is_unsure = is_unsure || open > UINT64_MAX / 2;
            open = open << 1 | (at && s->text.data[at - 1] == '!');
            if (open & 1)
                s->is_image_label[label_slot(s->text, at)] = true;
        } else if (byte == ']') {
            bool is_image = (open & 1) || is_unsure;

            if (is_image && scan_has(s->text, at, "](") && destination_is_suspect(s, at + 2, ')'))
                return true;
            if (is_image && scan_has(s->text, at, "]["))
                s->is_image_label[label_slot(s->text, at + 1)] = true;
            open >>= 1;
        }
    }
    return false;
}

static bool has_image_definition(const struct search *s)
{
    for (size_t at = 0, end; (at = scan_find(s->text, at, "[")) < s->text.len; at = end) {
        end = label_end(s->text, at);
        if (scan_has(s->text, end, "]:") && s->is_image_label[label_slot(s->text, at)] &&
            destination_is_suspect(s, end + 2, ' '))
            return true;
    }
    return false;
}

static int is_bare_value_byte(int byte)
{
    return !isspace(byte) && byte != '>';
}

/* Steps over an attribute's value, which may begin with a quote. */
static struct str take_value(struct str text, size_t *at)
{
    size_t start = scan_while(text, *at, isspace);
    char quote[2] = {(char)scan_byte(text, start)};
    size_t end;

    if (!scan_is_one_of(*quote, "\"'")) {
        *at = scan_while(text, start, is_bare_value_byte);
        return scan_part(text, start, *at);
    }
    end = scan_find(text, start + 1, quote);
    *at = end + 1;
    return scan_part(text, start + 1, end);
}

static int is_gap_byte(int byte)
{
    return isspace(byte) || byte == ',';
}

static int is_not_space(int byte)
{
    return !isspace(byte);
}

/* As in "a.png 1x, b.png 2x". */
static bool srcset_is_suspect(const struct search *s, struct str value)
{
    for (size_t at = 0; (at = scan_while(value, at, is_gap_byte)) < value.len;) {
        struct str url = scan_part(value, at, scan_while(value, at, is_not_space));

        at = scan_find(value, at + url.len - 1, ",");
        if (url.data[url.len - 1] == ',')
            url.len--;
        if (image_url_carries_data(url, s->trusted_hosts))
            return true;
    }
    return image_url_has_reference(value);
}

/* Reads to the end of the tag. */
static bool tag_is_suspect(const struct search *s, size_t *at)
{
    while (*at < s->text.len && scan_byte(s->text, *at) != '>') {
        struct str name = scan_part(s->text, *at, scan_while(s->text, *at, isalpha));
        struct str value;

        *at = scan_while(s->text, *at + (name.len ? name.len : 1), isspace);
        if (scan_byte(s->text, *at) != '=')
            continue;
        *at += 1;
        value = take_value(s->text, at);
        if (scan_is_listed(name, LIST("srcset")) && srcset_is_suspect(s, value))
            return true;
        if (scan_is_listed(name, LIST("src", "href", "poster")) &&
            image_url_carries_data(value, s->trusted_hosts))
            return true;
    }
    return false;
}

static bool has_html_image(const struct search *s)
{
    for (size_t at = 0; (at = scan_find(s->text, at, "<")) < s->text.len;) {
        struct str name = scan_part(s->text, at + 1, scan_while(s->text, at + 1, isalpha));

        at += 1 + name.len;
        if (scan_is_listed(name, LIST("img", "image", "source", "video")) && tag_is_suspect(s, &at))
            return true;
    }
    return false;
}

const char *images_find(struct str text, const char *const *trusted_hosts)
{
    bool has_markdown = memchr(text.data, '[', text.len) && scan_find(text, 0, "![") < text.len;

    if (has_markdown || memchr(text.data, '<', text.len)) {
        struct search s = {.text = text, .trusted_hosts = trusted_hosts};

        if (has_markdown && has_inline_image(&s))
            return "markdown";
        if (has_markdown && has_image_definition(&s))
            return "reference";
        if (has_html_image(&s))
            return "html";
    }
    return NULL;
}
