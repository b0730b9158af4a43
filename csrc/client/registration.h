/* Tells operators who is behind a uuid. A client with a label keeps its pid, host and label in one key.
 *
 * Such a client's uuid has a version of its own, so nobody looks for the key of a client that has none. */
#pragma once

#include "client/keys.h"

/* What the key holds. The slices point into the reply. */
typedef struct rl_registered {
    int64_t pid;
    rl_slice host, label;
} rl_registered;

/* Until this is called, the next three do nothing. */
void rl_registration_begin(rl_client *client);
/* A connection is ready. If it replaces one, Redis may have lost the key. */
void rl_registration_review(rl_client *client, bool replaced);
/* True if that has started an operation. */
bool rl_registration_remove(rl_client *client);
void rl_registration_stop(rl_client *client);

/* The uuid that starts a holder's or waiter's id, if that client registers. Otherwise empty. */
rl_slice rl_registered_uuid(rl_slice id);
rl_slice rl_registration_key(const rl_client *client, rl_slice uuid, rl_spelling *space);
bool rl_registered_parse(const redisReply *reply, rl_registered *registered);
