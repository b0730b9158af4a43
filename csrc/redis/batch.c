#include "redis/batch.h"

#include <stdlib.h>

/* Open until it is written, and freed when it is answered. It has a reference to each request. */
typedef struct batch {
    rl_map_entry entry;
    rl_list in_link;
    rl_link *link;
    rl_task writing;
    size_t count, capacity, work;
    bool reads_value; /* as it was written: the answer to another copy may change that in a request */
    rl_request **requests, *first;
} batch;

static rl_slice part_of(const rl_request *request, rl_part part) {
    size_t start = part ? request->sharing.ends[part - 1].bytes : 0;
    return (rl_slice){request->body.data + start, request->sharing.ends[part].bytes - start};
}

static size_t words_in(const rl_request *request, rl_part own_part) {
    return request->sharing.ends[own_part].words - request->sharing.ends[own_part - 1].words;
}

static rl_slice first_key(const rl_request *request) {
    return (rl_slice){request->body.data, request->first_key_end};
}

static batch *open_batch(rl_link *link, const rl_request *request) {
    rl_map_entry *entry = link->batches.count ? rl_map_find(&link->batches, first_key(request)) : NULL;
    return entry ? RL_CONTAINER(entry, batch, entry) : NULL;
}

static bool fits(const batch *self, const rl_request *request) {
    const rl_request *first = self->requests[0];
    if (first->script != request->script || first->asked != request->asked ||
        self->reads_value != request->sharing.reads_value)
        return false;
    return self->reads_value || (self->work + request->sharing.work <= request->sharing.most &&
                                 rl_slice_equal(part_of(first, RL_SHARED_KEYS), part_of(request, RL_SHARED_KEYS)) &&
                                 rl_slice_equal(part_of(first, RL_SHARED_WORDS), part_of(request, RL_SHARED_WORDS)));
}

static void free_batch(batch *self) {
    if (self->requests != &self->first)
        free(self->requests);
    free(self);
}

/* A list has a reply for each request. Text, which errors are too, answers them all. */
static redisReply *take_reply(const batch *self, size_t at, redisReply *whole) {
    static char unexpected[] = "unexpected reply";
    static redisReply mismatch = {.type = REDIS_REPLY_ERROR, .str = unexpected, .len = sizeof unexpected - 1};
    if (!whole || whole->str)
        return rl_reply_share(whole);
    if (rl_reply_count(whole) != self->count)
        return rl_reply_share(&mismatch);
    redisReply *own = whole->element[at];
    whole->element[at] = NULL;
    return own;
}

static void on_answer(void *owner, rl_answer *answer) {
    batch *self = owner;
    bool only_first_ran = self->reads_value && answer->reply && answer->reply->type != REDIS_REPLY_STRING &&
                          answer->reply->type != REDIS_REPLY_ERROR;
    for (size_t at = 0; at < self->count; at++) {
        rl_request *request = self->requests[at];
        rl_answer own = {.link = answer->link, .sent_at = answer->sent_at};
        if (!only_first_ran) {
            own.reply = take_reply(self, at, answer->reply);
            rl_request_answer(request, &own);
            rl_reply_free(own.reply);
        } else if (at == 0) {
            rl_request_answer(request, answer);
        } else {
            request->sharing.reads_value = false;
            rl_request_unsend(request, answer->link);
        }
    }
    free_batch(self);
}

/* Leaves out those that have ended, or gone to another link, since they joined. */
static void keep_living(batch *self) {
    size_t kept = 0;
    for (size_t at = 0; at < self->count; at++) {
        rl_request *request = self->requests[at];
        if (request->state == RL_REQUEST_SENT && request->link == self->link && !rl_link_closed(self->link))
            self->requests[kept++] = request;
        else
            rl_request_unsend(request, self->link);
    }
    self->count = kept;
}

static void write_call(const batch *self, rl_buffer *output) {
    const rl_request *first = self->requests[0];
    size_t others = self->reads_value ? 0 : self->count - 1;
    bool send_source = false;
    for (size_t at = 0; at < self->count; at++)
        send_source |= self->requests[at]->send_source;
    size_t more_keys = others * words_in(first, RL_OWN_KEYS), more_arguments = others * words_in(first, RL_OWN_WORDS);
    rl_script_write_call(output, first->script, send_source, first->keys + more_keys,
                         first->words + more_keys + more_arguments);
    if (!others) {
        rl_buffer_append(output, rl_buffer_slice(&first->body));
        return;
    }
    for (rl_part part = 0; part < RL_PARTS; part++)
        for (size_t at = 0; at < (part == RL_OWN_KEYS || part == RL_OWN_WORDS ? self->count : 1); at++)
            rl_buffer_append(output, part_of(self->requests[at], part));
}

static void write_batch(rl_task *task) {
    batch *self = RL_CONTAINER(task, batch, writing);
    rl_task_cancel(task);
    rl_list_remove(&self->in_link);
    rl_map_remove(&self->link->batches, &self->entry);
    keep_living(self);
    rl_buffer *output = self->count ? rl_request_begin_copy(self->requests[0], self->link, on_answer, self) : NULL;
    if (output) {
        write_call(self, output);
        return;
    }
    for (size_t at = 0; at < self->count; at++)
        rl_request_unsend(self->requests[at], self->link);
    free_batch(self);
}

static bool make_room(batch *self) {
    if (self->count < self->capacity)
        return true;
    rl_request **grown = malloc(8 * self->capacity * sizeof(rl_request *));
    if (!grown)
        return false;
    memcpy(grown, self->requests, self->count * sizeof(rl_request *));
    if (self->requests != &self->first)
        free(self->requests);
    self->requests = grown;
    self->capacity *= 8;
    return true;
}

static batch *begin_batch(rl_link *link, const rl_request *request) {
    batch *self = rl_allocate(sizeof *self);
    if (!self)
        return NULL;
    self->link = link;
    self->requests = &self->first;
    self->capacity = 1;
    self->reads_value = request->sharing.reads_value;
    rl_map_add(&link->batches, &self->entry, first_key(request));
    rl_list_push(&link->open_batches, &self->in_link);
    /* Only behind other commands does it wait for the end of the host's turn. */
    if (link->count)
        rl_loop_postpone(link->stream.watch.loop, &self->writing, write_batch);
    else
        rl_task_post(&self->writing, write_batch);
    return self;
}

bool rl_batch_join(rl_link *link, rl_request *request) {
    batch *self = open_batch(link, request);
    if (self && !(fits(self, request) && make_room(self))) {
        write_batch(&self->writing);
        self = NULL;
    }
    if (!self && !(self = begin_batch(link, request)))
        return false;
    self->requests[self->count++] = request;
    self->work += request->sharing.work;
    return true;
}

void rl_batch_write_before(rl_link *link, const rl_request *request) {
    batch *self = open_batch(link, request);
    if (self)
        write_batch(&self->writing);
}

void rl_batches_end(rl_link *link) {
    while (!rl_list_empty(&link->open_batches))
        write_batch(&RL_CONTAINER(link->open_batches.next, batch, in_link)->writing);
}
