#include "redis/resp.h"

#include "base/clock.h"

/* Returns the room after the header, or NULL. It runs for every word, so it writes the digits in place where
 * rl_decimal would need a copy. */
static inline char *header(rl_buffer *buffer, char mark, size_t number, size_t room_after) {
    size_t digits = 1;
    for (size_t least = 10; number >= least; least *= 10)
        digits++;
    char *target = rl_buffer_grow(buffer, digits + 3 + room_after);
    if (!target)
        return NULL;
    *target = mark;
    for (size_t at = digits; at > 1; at--, number /= 10)
        target[at] = (char)('0' + number % 10);
    target[1] = (char)('0' + number);
    target[digits + 1] = '\r';
    target[digits + 2] = '\n';
    return target + digits + 3;
}

void rl_resp_array(rl_buffer *buffer, size_t count) {
    header(buffer, '*', count, 0);
}

void rl_resp_string(rl_buffer *buffer, rl_slice text) {
    char *target = header(buffer, '$', text.size, text.size + 2);
    if (!target)
        return;
    target[text.size] = '\r';
    target[text.size + 1] = '\n';
    if (text.size)
        memcpy(target, text.data, text.size);
}

void rl_resp_command(rl_buffer *buffer, const rl_slice *words, size_t count) {
    rl_resp_array(buffer, count);
    for (size_t at = 0; at < count; at++)
        rl_resp_string(buffer, words[at]);
}

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

static redisReplyObjectFunctions stock_builders, limited_builders;

/* hiredis allocates an array as soon as it reads the length, and frees nested ones by recursion. */
static void *create_limited_array(const redisReadTask *task, element_count elements) {
    int depth = 1;
    for (const redisReadTask *outer = task->parent; outer; outer = outer->parent)
        depth++;
    if (task->type != REDIS_REPLY_ARRAY || depth > RL_MAX_REPLY_DEPTH || (size_t)elements > RL_MAX_REPLY_SIZE / 8)
        return NULL;
    return stock_builders.createArray(task, elements);
}

static bool too_large(rl_error *error) {
    return rl_fail(error, RL_REDIS, "the reply is past the limit of %zu MiB, %zu elements or %d levels",
                   RL_MAX_REPLY_SIZE >> 20, RL_MAX_REPLY_SIZE / 8, RL_MAX_REPLY_DEPTH);
}

bool rl_reader_feed(rl_reader *reader, rl_slice bytes, rl_error *error) {
    if (!reader->parser) {
        reader->parser = redisReaderCreate();
        if (!reader->parser)
            return rl_fail_memory(error);
        if (!limited_builders.createArray) {
            limited_builders = stock_builders = *reader->parser->fn;
            limited_builders.createArray = create_limited_array;
        }
        reader->parser->fn = &limited_builders;
    }
    reader->unparsed += bytes.size;
    return redisReaderFeed(reader->parser, bytes.data, bytes.size) == REDIS_OK || rl_fail_memory(error);
}

static bool is_resp2(const redisReply *reply) {
    for (size_t at = 0; at < rl_reply_count(reply); at++)
        if (!is_resp2(reply->element[at]))
            return false;
    return reply && reply->type <= REDIS_REPLY_ERROR;
}

bool rl_reader_next(rl_reader *reader, redisReply **reply, rl_error *error) {
    redisReader *parser = reader->parser;
    void *parsed = NULL;
    *reply = NULL;
    if (reader->unparsed == 0)
        return true;
    if (redisReaderGetReply(parser, &parsed) != REDIS_OK)
        return parser->err == REDIS_ERR_OOM ? too_large(error)
                                            : rl_fail(error, RL_REDIS, "malformed reply: %s", parser->errstr);
    size_t left = parsed ? parser->len - parser->pos : 0;
    bool fits = reader->unparsed - left <= RL_MAX_REPLY_SIZE + 32; /* a string at the limit, with its header */
    if (!fits || (parsed && !is_resp2(parsed))) {
        rl_reply_free(parsed);
        return fits ? rl_fail(error, RL_REDIS, "malformed reply: it is not RESP2") : too_large(error);
    }
    if (parsed)
        reader->unparsed = left;
    *reply = parsed;
    return true;
}

void rl_reader_free(rl_reader *reader) {
    if (reader->parser)
        redisReaderFree(reader->parser);
    *reader = (rl_reader){0};
}

bool rl_reader_self_test(void) {
    redisReader *parser = redisReaderCreate();
    void *parsed = NULL;
    if (!parser)
        return false;
    rl_slice sample = rl_text("*1\r\n:7\r\n");
    redisReaderFeed(parser, sample.data, sample.size);
    redisReaderGetReply(parser, &parsed);
    bool sound = rl_reply_count(parsed) == 1;
    rl_reply_free(parsed);
    redisReaderFree(parser);
    return sound;
}

/* hiredis leaves `integer` zero in other replies, so there it counts the further owners. */
redisReply *rl_reply_share(redisReply *reply) {
    if (reply)
        reply->integer++;
    return reply;
}

void rl_reply_free(redisReply *reply) {
    if (reply && (reply->type == REDIS_REPLY_INTEGER || reply->integer-- == 0))
        freeReplyObject(reply);
}

rl_slice rl_reply_text(const redisReply *reply) {
    bool has_text = rl_reply_is(reply, REDIS_REPLY_STRING) || rl_reply_is(reply, REDIS_REPLY_STATUS) ||
                    rl_reply_is(reply, REDIS_REPLY_ERROR);
    return has_text ? (rl_slice){reply->str, reply->len} : rl_text("");
}

bool rl_reply_number(const redisReply *reply, int64_t *number) {
    if (!rl_reply_is(reply, REDIS_REPLY_INTEGER))
        return rl_reply_is(reply, REDIS_REPLY_STRING) && rl_slice_number(rl_reply_text(reply), number);
    *number = reply->integer;
    return true;
}

const redisReply *rl_reply_field(const redisReply *reply, const char *name) {
    for (size_t at = 0; at + 1 < rl_reply_count(reply); at += 2)
        if (rl_slice_is(rl_reply_text(reply->element[at]), name))
            return reply->element[at + 1];
    return NULL;
}
