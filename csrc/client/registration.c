#include "client/registration.h"

#include "client/op.h"

#include <stdio.h>
#include <unistd.h>

/* What is left at a renewal outlasts the longest lease of a client that dies then. */
#define LIFETIME_MS (INT64_C(2) * 3600 * 1000)
#define RENEWAL (1800 * RL_SECOND)
#define MAX_HOST 255
#define VERSION_AT 14

rl_slice rl_registration_key(const rl_client *client, rl_slice uuid, rl_spelling *space) {
    rl_slice stem = RL_LITERAL("redlatch:client:");
    char *end = mempcpy(space->bytes, client->settings.prefix, client->settings.prefix_size);
    end = mempcpy(mempcpy(end, stem.data, stem.size), uuid.data, uuid.size);
    return (rl_slice){space->bytes, (size_t)(end - space->bytes)};
}

static rl_request *request_on_key(rl_client *client, const char *command) {
    rl_spelling space;
    rl_slice key = rl_registration_key(client, (rl_slice){client->uuid, RL_UUID_SIZE}, &space);
    rl_request *request = rl_request_new(&client->router, NULL);
    if (!request)
        return NULL;
    request->slot = rl_slot_of(key);
    request->repeatable = request->harmless = true;
    rl_request_word(request, rl_text(command));
    rl_request_word(request, key);
    return request;
}

static void on_written(void *owner, rl_request *request) {
    rl_registration *registration = owner;
    registration->stored = !request->error.code;
    rl_request_drop(&registration->request);
}

static void store(rl_timer *renewal) {
    rl_client *client = RL_CONTAINER(renewal, rl_client, registration.renewal);
    rl_registration *registration = &client->registration;
    rl_timer_set(renewal, rl_now() + RENEWAL, store);
    if (registration->request || !(registration->request = request_on_key(client, "SET")))
        return;
    char host[MAX_HOST + 1] = "", text[sizeof(rl_digits) + sizeof host + RL_MAX_LABEL];
    (void)gethostname(host, MAX_HOST);
    host[strcspn(host, " ")] = '\0';
    size_t size = (size_t)snprintf(text, sizeof text, "%ld %s ", (long)getpid(), host);
    memcpy(text + size, client->settings.label, client->settings.label_size);
    rl_request_word(registration->request, (rl_slice){text, size + client->settings.label_size});
    rl_request_word(registration->request, rl_text("PX"));
    rl_request_number(registration->request, LIFETIME_MS);
    rl_request_submit(registration->request, on_written, registration);
}

void rl_registration_begin(rl_client *client) {
    if (client->registration.begun)
        return;
    client->registration.begun = true;
    store(&client->registration.renewal);
}

void rl_registration_review(rl_client *client, bool replaced) {
    rl_registration *registration = &client->registration;
    if (registration->begun && !registration->request && (replaced || !registration->stored))
        rl_timer_set(&registration->renewal, rl_now(), store);
}

bool rl_registration_remove(rl_client *client) {
    const rl_registration *registration = &client->registration;
    bool there = registration->stored || (registration->request && registration->request->state == RL_REQUEST_SENT);
    rl_request *request = there ? request_on_key(client, "DEL") : NULL;
    rl_registration_stop(client);
    if (request) {
        request->impatient = true;
        rl_op_send_unobserved(client, request);
    }
    return request;
}

void rl_registration_stop(rl_client *client) {
    rl_registration *registration = &client->registration;
    rl_timer_stop(&registration->renewal);
    rl_request_drop(&registration->request);
    registration->begun = registration->stored = false;
}

rl_slice rl_registered_uuid(rl_slice id) {
    bool registers = id.size > RL_UUID_SIZE && id.data[RL_UUID_SIZE] == ':' && id.data[VERSION_AT - 1] == '-' &&
                     id.data[VERSION_AT] == '0' + RL_LABELLED_UUID_VERSION;
    return (rl_slice){id.data, registers ? RL_UUID_SIZE : 0};
}

bool rl_registered_parse(const redisReply *reply, rl_registered *registered) {
    if (!rl_reply_is(reply, REDIS_REPLY_STRING))
        return false;
    registered->label = rl_reply_text(reply);
    rl_slice pid = rl_slice_cut(&registered->label, ' ');
    registered->host = rl_slice_cut(&registered->label, ' ');
    return rl_slice_number(pid, &registered->pid);
}
