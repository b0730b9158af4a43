#include "redis/link.h"

#include <stdlib.h>

static void answer_first(rl_link *link, redisReply *reply) {
    rl_expectation expected = link->expected[link->first];
    link->first = (link->first + 1) % link->capacity;
    link->count--;
    rl_answer answer = {.link = link, .reply = reply, .sent_at = expected.sent_at};
    expected.answered(expected.owner, &answer);
    rl_reply_free(answer.reply);
}

static bool deliver(rl_link *link, redisReply *reply, rl_error *error) {
    bool pushed = link->pushed && link->pushed(link, reply);
    if (!pushed && link->count) {
        answer_first(link, reply);
        return true;
    }
    rl_reply_free(reply);
    return pushed || rl_fail_passing(error, RL_REDIS, "the server sent a reply to no command");
}

static void on_received(rl_stream *stream, rl_slice bytes) {
    rl_link *link = RL_CONTAINER(stream, rl_link, stream);
    rl_error error;
    link->heard_at = rl_now();
    bool healthy = rl_reader_feed(&link->reader, bytes, &error);
    while (healthy && !rl_link_closed(link)) {
        redisReply *reply;
        healthy = rl_reader_next(&link->reader, &reply, &error);
        if (!reply)
            break;
        healthy = deliver(link, reply, &error);
    }
    if (!healthy) {
        rl_link_close(link, &error);
    } else if (link->retired && link->count == 0) {
        rl_fail_passing(&error, RL_UNAVAILABLE, "the connection was replaced");
        rl_link_close(link, &error);
    }
}

static void on_failed(rl_stream *stream, const rl_error *error) {
    rl_link *link = RL_CONTAINER(stream, rl_link, stream);
    link->broke = true;
    rl_link_close(link, error);
}

rl_link *rl_link_new(void) {
    rl_link *link = calloc(1, sizeof *link);
    if (!link)
        return NULL;
    link->stream.received = on_received;
    link->stream.failed = on_failed;
    rl_list_init(&link->wait.next);
    rl_list_init(&link->wait.covered);
    rl_list_init(&link->wait.short_of_replicas);
    rl_list_init(&link->open_batches);
    rl_list_init(&link->backlog);
    return link;
}

static bool grow(rl_link *link) {
    size_t capacity = link->capacity ? 2 * link->capacity : 8;
    rl_expectation *ring = malloc(capacity * sizeof *ring);
    if (!ring)
        return false;
    for (size_t at = 0; at < link->capacity; at++)
        ring[at] = link->expected[(link->first + at) % link->capacity];
    free(link->expected);
    link->expected = ring;
    link->capacity = capacity;
    link->first = 0;
    return true;
}

rl_buffer *rl_link_expect(rl_link *link, rl_answer_fn answered, void *owner) {
    if (rl_link_closed(link) || (link->count == link->capacity && !grow(link)))
        return NULL;
    /* Only a command with others ahead of it waits to share a write. */
    rl_stream_send(&link->stream, link->count > 0);
    link->expected[(link->first + link->count++) % link->capacity] = (rl_expectation){answered, owner, rl_now()};
    return &link->stream.output;
}

void rl_link_ignore(void *owner, rl_answer *answer) {
    (void)owner, (void)answer;
}

static void dispose(rl_task *task) {
    rl_link *link = RL_CONTAINER(task, rl_link, disposal);
    rl_reader_free(&link->reader);
    free(link->expected);
    free(link);
}

void rl_link_close(rl_link *link, const rl_error *failure) {
    if (rl_link_closed(link))
        return;
    link->failure = *failure;
    rl_timer_stop(&link->expiry);
    link->closed(link);
    rl_stream_close(&link->stream);
    while (link->count)
        answer_first(link, NULL);
    link->emptied(link);
    rl_task_post(&link->disposal, dispose);
}
