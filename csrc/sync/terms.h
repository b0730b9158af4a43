/* The options that fall back from a call to its handle to its client. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <string.h>

/* Who may re-enter and release. The binding makes these; here they are only compared. All zero is nobody. */
typedef struct rl_owner {
    unsigned char kind, bytes[15];
} rl_owner;

static inline bool rl_owner_equal(const rl_owner *a, const rl_owner *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

#define RL_UNSET (-1)

typedef struct rl_terms {
    rl_time wait, lease, max_hold;
    int renew;
    rl_owner owner;
} rl_terms;

#define RL_NO_TERMS ((rl_terms){.wait = RL_UNSET, .lease = RL_UNSET, .max_hold = RL_UNSET, .renew = RL_UNSET})
#define RL_DEFAULT_TERMS ((rl_terms){.wait = RL_NEVER, .lease = 30 * RL_SECOND, .max_hold = RL_NEVER, .renew = true})

static inline rl_terms rl_terms_over(rl_terms terms, const rl_terms *fallback) {
    if (terms.wait == RL_UNSET)
        terms.wait = fallback->wait;
    if (terms.lease == RL_UNSET)
        terms.lease = fallback->lease;
    if (terms.max_hold == RL_UNSET)
        terms.max_hold = fallback->max_hold;
    if (terms.renew == RL_UNSET)
        terms.renew = fallback->renew;
    if (!terms.owner.kind)
        terms.owner = fallback->owner;
    return terms;
}
