/* Schemas and values that would take minutes or more, or overflow a stack, without the limits. A
 * row that escaped them would run into the test's time limit. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "common/json/schema.h"
#include "tests/unit/support/unit.h"

/* Of a worker's 76 KB. ASan's frames are over twice as large, and so are its stacks. The
 * bound is for what is released, so an unoptimized build gets the same allowance. */
#if defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
#define MAX_STACK_BYTES (112 * KIB)
#else
#define MAX_STACK_BYTES (48 * KIB)
#endif
#define PAINTED_BYTES (1024 * KIB)
#define PAINT 0xA5
#define TOO_COMPLEX "cannot be checked: too large or complex"

/* Text made of pieces, each repeated, in which @ stands for the repeat's number and ~ for the next.
 */
struct piece {
    const char *text;
    size_t times;
};

/* clang-format off */
#define ONCE(text) {text, 1}
/* Applies the schema that follows it, and then END, 2^40 times to the same value. */
#define OFTEN ONCE("{'$ref':'#/$defs/d0','$defs':{"), \
    {"'d@':{'allOf':[{'$ref':'#/$defs/d~'},{'$ref':'#/$defs/d~'}]},", 40}, ONCE("'d40':")
#define END ONCE("}}")
#define LETTERS(count) ONCE("'"), {"aaaaaaaaaa", (count) / 10}, ONCE("!'")
#define NUMBERS(count) ONCE("["), {"@,", count}, ONCE("-1]")
#define MEMBERS(count) ONCE("{"), {"'k@':1,", count}, ONCE("'k':1}")
#define NESTED(depth) {"[", depth}, {"]", depth}

static const struct hostile {
    struct piece schema[9];
    struct piece value[5];
    const char *outcome; /* part of the first problem, or of why the schema is refused */
} hostile[] = {
    /* References */
    {{ONCE("{'$ref':'#'}")}, {ONCE("1")}, TOO_COMPLEX},
    {{ONCE("{'not':{'$ref':'#'}}")}, {ONCE("1")}, TOO_COMPLEX},
    {{ONCE("{'oneOf':[{'$ref':'#'},{'$ref':'#'}],'unevaluatedItems':false}")}, {ONCE("[1]")}, TOO_COMPLEX},
    {{OFTEN, ONCE("true"), END}, {ONCE("1")}, TOO_COMPLEX},
    {{ONCE("{'oneOf':[{'items':{'$ref':'#'}},{'contains':{'$ref':'#'}}]}")}, {NESTED(60)}, TOO_COMPLEX},
    /* The most stack: the deepest comparison or match, at the deepest nesting. */
    {{ONCE("{'uniqueItems':true,'anyOf':[{'$ref':'#'}],'unevaluatedItems':true}")}, {NESTED(128)}, TOO_COMPLEX},
    {{ONCE("{'const':"), NESTED(127), ONCE(",'if':{'$ref':'#'},'unevaluatedItems':true}")}, {NESTED(127)}, TOO_COMPLEX},
    {{ONCE("{'patternProperties':{'(k|j)+':true},'if':{'$ref':'#'},'unevaluatedItems':true}")}, {MEMBERS(1)}, TOO_COMPLEX},
    {{ONCE("{'const':"), NESTED(127), ONCE(",'anyOf':[{'$ref':'#'}]}")}, {NESTED(127)}, TOO_COMPLEX},
    {{ONCE("{'pattern':'(a|b)+','oneOf':[{'$ref':'#'}]}")}, {LETTERS(10)}, TOO_COMPLEX},
    /* Large values, looked at again and again */
    {{OFTEN, ONCE("{'uniqueItems':true}"), END}, {NUMBERS(20000)}, TOO_COMPLEX},
    {{OFTEN, ONCE("{'unevaluatedItems':true}"), END}, {NUMBERS(20000)}, TOO_COMPLEX},
    {{OFTEN, ONCE("{'minLength':1}"), END}, {ONCE("'"), {"\\u0000", 20000}, ONCE("'")}, TOO_COMPLEX},
    {{OFTEN, ONCE("{'const':"), LETTERS(500000), ONCE("}"), END}, {LETTERS(500000)}, TOO_COMPLEX},
    {{OFTEN, ONCE("{'maximum':1"), {"0000000000", 50000}, ONCE("}"), END}, {ONCE("1")}, TOO_COMPLEX},
    {{ONCE("{'patternProperties':{"), {"'x@':true,", 5000}, ONCE("'x':true}}")}, {MEMBERS(20000)}, TOO_COMPLEX},
    /* Numbers */
    {{ONCE("{'type':'integer','multipleOf':7}")}, {ONCE("1e999999999999999999999")}, "must be a multiple of 7"},
    {{ONCE("{'multipleOf':1e-999999999,'maximum':1}")}, {{"9999999999", 100000}}, "must be at most 1"},
    /* Patterns */
    {{ONCE("{'not':{'pattern':'^(a|a)+$'}}")}, {LETTERS(60)}, TOO_COMPLEX},
    {{ONCE("{'not':{'pattern':'a+[bc]'}}")}, {LETTERS(500000)}, TOO_COMPLEX},
    {{ONCE("{'not':{'pattern':'[ab]{60000}'}}")}, {ONCE("'"), {"aaaaaaaaaa", 5999}, ONCE("!"), {"aaaaaaaaaa", 5999}, ONCE("'")}, TOO_COMPLEX},
    {{ONCE("{'not':{'pattern':'(?i)^(a*)a*?\\\\1\\\\1$'}}")}, {LETTERS(500000)}, TOO_COMPLEX},
    {{ONCE("{'pattern':'"), {"(", 32}, ONCE("b"), {")", 32}, ONCE("'}")}, {LETTERS(10)}, "must match the pattern"},
    /* Schemas that are refused */
    {{ONCE("{'pattern':'"), {"(", 33}, {")", 33}, ONCE("'}")}, {{0}}, "is too large"},
    {{ONCE("{'allOf':["), {"{'pattern':'(ab){1000}'},", 2000}, ONCE("true]}")}, {{0}}, "more than 16 MiB"},
    {{{"{'not':", 100}, ONCE("true"), {"}", 100}}, {{0}}, "more than 100 levels"},
    {{ONCE("{'allOf':["), {"true,", 20000}, ONCE("true]}")}, {{0}}, "more than 20000 parts"},
    {{ONCE("{'allOf':["), {"{'$ref':'#/allOf/@'},", 5001}, ONCE("true]}")}, {{0}}, "more than 5000 of $ref"},
    {{ONCE("{'allOf':["), {"{'$anchor':'a@'},", 1001}, ONCE("true]}")}, {{0}}, "more than 1000 of $id"},
    {{ONCE("{'$id':"), LETTERS(1000), ONCE("}")}, {{0}}, "more than 1000 bytes"},
};
/* clang-format on */

static const cJSON *assemble(struct arena *arena, const struct piece *pieces, size_t count)
{
    struct buf text = buf_new(arena);
    cJSON *value = NULL;

    for (const struct piece *piece = pieces; piece < pieces + count; piece++)
        for (size_t i = 0; i < piece->times; i++)
            for (const char *c = piece->text; *c; c++)
                if (*c == '@' || *c == '~')
                    buf_format(&text, "%zu", *c == '@' ? i : i + 1);
                else
                    buf_add_str(&text, (struct str){*c == '\'' ? "\"" : c, 1});
    if (text.len)
        ASSERT_OK(
            json_parse_within(arena, buf_str(&text), (struct json_limits){128, 100000}, &value));
    return value;
}

struct trial {
    struct arena *arena;
    const cJSON *schema;
    const cJSON *value;
    const char *outcome;
    const unsigned char *stack_top;
};

static void *run_trial(void *data)
{
    struct trial *trial = data;
    const struct schema *schema;
    struct schema_report report;
    const struct error *error = schema_compile(trial->arena, trial->schema, &schema);

    trial->stack_top = __builtin_frame_address(0);
    if (error)
        trial->outcome = error->message;
    else if (!schema_check(schema, trial->arena, trial->value, &report))
        trial->outcome = report.problems[0].message;
    return NULL;
}

/* ASan enlarges a small stack, so this measures how much of a large one was written to. */
static size_t stack_used_by(struct trial *trial)
{
    unsigned char *stack =
        mmap(NULL, PAINTED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const unsigned char *lowest = stack;
    pthread_attr_t attributes;
    pthread_t thread;
    size_t used;

    ASSERT(stack != MAP_FAILED);
    memset(stack, PAINT, PAINTED_BYTES);
    ASSERT_INT(pthread_attr_init(&attributes), 0);
    ASSERT_INT(pthread_attr_setstack(&attributes, stack, PAINTED_BYTES), 0);
    ASSERT_INT(pthread_create(&thread, &attributes, run_trial, trial), 0);
    ASSERT_INT(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
    while (*lowest == PAINT)
        lowest++;
    used = (size_t)(trial->stack_top - lowest);
    munmap(stack, PAINTED_BYTES);
    return used;
}

TEST_EACH(time_and_stack_are_bounded, hostile)
{
    struct trial trial = {
        .arena = arena,
        .schema = assemble(arena, row->schema, COUNT_OF(row->schema)),
        .value = assemble(arena, row->value, COUNT_OF(row->value)),
        .outcome = "it fits",
    };
    size_t used = stack_used_by(&trial);

    ASSERT_HAS(trial.outcome, row->outcome);
    ASSERT(!arena_failed(arena));
    ASSERT(used < MAX_STACK_BYTES);
}
