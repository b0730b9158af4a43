/* A request that a closing client waits for, and that can outlive whoever sent it. */
#pragma once

#include "sync/client.h"

typedef struct rl_errand {
    rl_client *client;
    rl_request *request;
    /* May be NULL. The errand is gone when it returns. */
    void (*done)(void *owner, rl_request *request);
    void *owner;
} rl_errand;

/* Takes over the request. NULL without memory, or if that is NULL. */
rl_errand *rl_errand_send(rl_client *client, rl_request *request, void (*done)(void *, rl_request *), void *owner);
/* Both accept a pointer to NULL, and clear it. A detached errand goes on unobserved. */
void rl_errand_detach(rl_errand **errand);
void rl_errand_cancel(rl_errand **errand);
