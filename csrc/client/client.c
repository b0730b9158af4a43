#include "client/client.h"

#include <errno.h>

rl_client *rl_client_ref(rl_client *client) {
    client->refs++;
    return client;
}

bool rl_client_identify(rl_client *client, rl_error *error) {
    unsigned char *random = client->random;
    if (client->identified)
        return true;
    if (!rl_random(random, sizeof client->random))
        return rl_fail_errno(error, "cannot draw a client id", errno);
    random[6] = (random[6] & 0x0f) | (client->settings.label_size ? RL_LABELLED_UUID_VERSION : 4) << 4;
    random[8] = (random[8] & 0x3f) | 0x80;
    /* A permit's id has room for nine of these bytes, and must lead to its client's label. */
    if (client->settings.label_size)
        memcpy(random + 9, random, 7);
    char *target = client->uuid;
    for (size_t at = 0; at < sizeof client->random; at++, target += 2) {
        if (at == 4 || at == 6 || at == 8 || at == 10)
            *target++ = '-';
        rl_hex_encode((rl_slice){(const char *)&random[at], 1}, target);
    }
    return client->identified = true;
}

bool rl_client_prepare(rl_client *client, rl_error *error) {
    if (client->state != RL_CLIENT_OPEN)
        return rl_fail(error, RL_CLOSED, "the client is closed");
    if (!client->router.open && !(rl_thread_start(error) && rl_loop_open(client->router.loop, error) &&
                                  rl_client_identify(client, error) && rl_router_open(&client->router, error)))
        return false;
    if (client->registration.begin)
        client->registration.begin(client);
    return true;
}

void rl_client_unref(rl_client *client) {
    if (--client->refs == 0)
        rl_task_post(&client->tidying, client->tidy);
}

void rl_client_check_closing(rl_client *client) {
    if (client->state == RL_CLIENT_CLOSING || (client->rests_left && !rl_list_linked(&client->in_scope)))
        rl_task_post(&client->tidying, client->tidy);
}
