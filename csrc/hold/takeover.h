/* What a lease with `takeover` has told Redis about its client's presence, and until when nobody can act on that.
 *
 * Its acquires and renewals carry a numbered record, which names a presence or, once that cannot work, none. A waiter
 * needs to find the recorded channel empty for a whole window, so each of these vouches for a window from when it was
 * sent: a request that stored the latest record, and from then on a heartbeat that saw that record's channel. */
#pragma once

#include "client/keys.h"
#include "client/presence.h"

typedef struct rl_takeover {
    rl_presence_user user; /* while its lease is held */
    rl_name *name;
    rl_time window, safe_for; /* the second is less the drift */
    /* The record is out of date, and a renewal would mend that. */
    void (*outdated)(void *owner);
    void *owner;

    /* The latest record that was sent. */
    uint32_t number;     /* 0 if there is none */
    uint64_t generation; /* 0 if it names no presence */
    rl_server_id server;
    bool stored, given_up;
    rl_time proven_at;
} rl_takeover;

/* True while a first acquire would do well to wait for the presence. */
bool rl_takeover_unready(rl_takeover *takeover);
/* False, with an error, if its client has as many such holds as could be recorded anew within a window. */
bool rl_takeover_has_room(const rl_takeover *takeover, rl_error *error);
/* Brings the record up to date, for a request that is about to carry it. Returns its number. */
uint32_t rl_takeover_prepare(rl_takeover *takeover);
/* The record as scripts get it; empty if there is none. */
rl_slice rl_takeover_spell(const rl_takeover *takeover, uint32_t permits, rl_spelling *space);
/* Redis found the hold, and so stored the record with this number. */
void rl_takeover_stored(rl_takeover *takeover, uint32_t number, rl_time sent_at);
/* Follows the presence on the lease's node. Call when the lease begins, and whenever it is confirmed. */
void rl_takeover_follow(rl_takeover *takeover);
rl_time rl_takeover_safe_until(const rl_takeover *takeover);
