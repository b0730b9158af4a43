/* The wire format: hiredis parses replies, within limits of ours; commands are written straight into buffers.
 * No I/O. */
#pragma once

#include "base/error.h"

#include <hiredis/hiredis.h>

#define RL_MAX_COMMAND_SIZE ((size_t)64 << 20)
#define RL_MAX_REPLY_SIZE ((size_t)64 << 20)
#define RL_MAX_REPLY_DEPTH 7

void rl_resp_array(rl_buffer *buffer, size_t count);
void rl_resp_string(rl_buffer *buffer, rl_slice text);
void rl_resp_command(rl_buffer *buffer, const rl_slice *words, size_t count);

#define RL_RESP_COMMAND(buffer, ...)                                                                                   \
    rl_resp_command(buffer, (rl_slice[]){__VA_ARGS__}, sizeof((rl_slice[]){__VA_ARGS__}) / sizeof(rl_slice))

/* A zeroed reader is ready. */
typedef struct rl_reader {
    redisReader *parser;
    size_t unparsed; /* bytes fed that have not come out as a reply */
} rl_reader;

bool rl_reader_feed(rl_reader *reader, rl_slice bytes, rl_error *error);
/* Sets *reply, which the caller frees, or NULL when more bytes are needed. After a failure the reader is useless. */
bool rl_reader_next(rl_reader *reader, redisReply **reply, rl_error *error);
void rl_reader_free(rl_reader *reader);
/* False if the process resolved hiredis to a copy with another reply layout. */
bool rl_reader_self_test(void);

/* Gives a reply that is no integer one more owner, who frees it too. Both accept NULL. */
redisReply *rl_reply_share(redisReply *reply);
void rl_reply_free(redisReply *reply);

/* These accept NULL and any shape, so that a chain of them needs one check at its end. */
static inline bool rl_reply_is(const redisReply *reply, int type) {
    return reply && reply->type == type;
}

static inline size_t rl_reply_count(const redisReply *reply) {
    return rl_reply_is(reply, REDIS_REPLY_ARRAY) ? reply->elements : 0;
}

static inline const redisReply *rl_reply_at(const redisReply *reply, size_t index) {
    return index < rl_reply_count(reply) ? reply->element[index] : NULL;
}

/* Empty unless it is a string, status or error. */
rl_slice rl_reply_text(const redisReply *reply);
/* An integer, or a string of digits. */
bool rl_reply_number(const redisReply *reply, int64_t *number);
/* The value in a flat list of names and values. */
const redisReply *rl_reply_field(const redisReply *reply, const char *name);
