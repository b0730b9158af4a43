#include "hold/takeover.h"

#include <stdio.h>

/* For storing one record anew, with room to spare. On a cluster each takes a script of its own. */
#define TIME_FOR_EACH ((rl_time)100)

static rl_presence *home_of(const rl_takeover *takeover) {
    return rl_presence_for(takeover->name->client, takeover->name->slot);
}

static rl_time last_proof(const rl_takeover *takeover) {
    const rl_presence *presence = takeover->user.presence;
    bool counts = presence && takeover->stored && takeover->generation && takeover->generation == presence->generation;
    return counts ? rl_max(takeover->proven_at, presence->seen_at) : takeover->proven_at;
}

rl_time rl_takeover_safe_until(const rl_takeover *takeover) {
    if (takeover->given_up && (takeover->stored || !takeover->number))
        return RL_NEVER;
    /* A first record may be sent at any moment. */
    return (takeover->number ? last_proof(takeover) : rl_now()) + takeover->safe_for;
}

static bool is_outdated(const rl_takeover *takeover, const rl_presence *home) {
    if (takeover->given_up || !home || home->state == RL_PRESENCE_OPENING)
        return false;
    return home->state == RL_PRESENCE_REFUSED || home->generation != takeover->generation;
}

bool rl_takeover_unready(rl_takeover *takeover) {
    const rl_presence *home = home_of(takeover);
    if (!home)
        return !takeover->name->client->router.trouble.code;
    return home->state == RL_PRESENCE_OPENING && !home->node->lanes[RL_LANE_PRESENCE].trouble.code;
}

bool rl_takeover_has_room(const rl_takeover *takeover, rl_error *error) {
    size_t most = (size_t)(takeover->window / TIME_FOR_EACH);
    return takeover->given_up || takeover->name->client->presence_users < most ||
           rl_fail(error, RL_OVERLOADED, "with takeover = %g a client can have %zu such holds: lengthen it",
                   rl_seconds(takeover->window), most);
}

uint32_t rl_takeover_prepare(rl_takeover *takeover) {
    const rl_presence *home = home_of(takeover);
    if (!is_outdated(takeover, home))
        return takeover->number;
    takeover->given_up = home->state == RL_PRESENCE_REFUSED;
    if (takeover->given_up && !takeover->number)
        return 0;
    takeover->proven_at = takeover->number ? last_proof(takeover) : rl_now();
    takeover->stored = false;
    takeover->generation = takeover->given_up ? 0 : home->generation;
    takeover->server = home->server;
    return ++takeover->number;
}

rl_slice rl_takeover_spell(const rl_takeover *takeover, uint32_t permits, rl_spelling *space) {
    if (!takeover || !takeover->number)
        return rl_text("");
    if (!takeover->generation)
        return rl_decimal((rl_digits *)space->bytes, takeover->number);
    int size = snprintf(space->bytes, sizeof space->bytes, "%u %lld %u %s ", takeover->number,
                        (long long)rl_ceil_ms(takeover->window), permits, takeover->server.text);
    rl_slice channel = rl_presence_channel(takeover->name->client, takeover->generation, space->bytes + size);
    return (rl_slice){space->bytes, (size_t)size + channel.size};
}

void rl_takeover_stored(rl_takeover *takeover, uint32_t number, rl_time sent_at) {
    if (!number || number != takeover->number)
        return;
    takeover->stored = true;
    takeover->proven_at = rl_max(takeover->proven_at, sent_at);
    rl_announce_proof();
}

static void on_presence_changed(rl_presence_user *user) {
    rl_takeover *takeover = RL_CONTAINER(user, rl_takeover, user);
    takeover->proven_at = last_proof(takeover);
    if (is_outdated(takeover, user->presence))
        takeover->outdated(takeover->owner);
}

void rl_takeover_follow(rl_takeover *takeover) {
    rl_presence *home = takeover->given_up ? NULL : home_of(takeover);
    if (home != takeover->user.presence && (home || takeover->given_up)) {
        takeover->proven_at = last_proof(takeover);
        takeover->user.changed = on_presence_changed;
        home ? rl_presence_join(home, &takeover->user, takeover->window) : rl_presence_leave(&takeover->user);
    }
    if (is_outdated(takeover, home))
        takeover->outdated(takeover->owner);
}
