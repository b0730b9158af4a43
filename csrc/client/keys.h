/* The keys and channels that follow from a name. docs/keys.md is the reference. */
#pragma once

#include "client/name.h"

typedef struct rl_inputs rl_inputs;

/* With N for the name and T for Redisson's tagged form of it. */
typedef enum rl_key_form {
    RL_KEY_NAME,   /* N */
    RL_KEY_OWN,    /* a key of ours, in N's slot, called `before` */
    RL_KEY_TAGGED, /* before T */
    RL_KEY_BRACED, /* before {N} */
} rl_key_form;

/* Its form, then ":" and an id if it has one, then `after`. */
typedef struct rl_key {
    rl_key_form form;
    rl_slice before, after;
    bool has_id;
    uint8_t id_cut; /* so many of the id's last bytes are left out, and ids that differ only there share the key */
    bool of_twin;   /* it follows from the name's twin */
    /* For a key that only some requests have. May be NULL. */
    bool (*wanted)(const rl_inputs *inputs);
} rl_key;

/* clang-format off */
#define RL_LITERAL(text) {text "", sizeof(text) - 1}
/* clang-format on */
#define RL_OWN(word) .form = RL_KEY_OWN, .before = RL_LITERAL(word)
#define RL_TAGGED(first, last) .form = RL_KEY_TAGGED, .before = RL_LITERAL(first), .after = RL_LITERAL(last)

/* Room for the longest name, with the words around it and an id. */
typedef struct rl_spelling {
    char bytes[RL_MAX_PREFIX + RL_MAX_NAME + 256];
} rl_spelling;

/* A `wanted` for the keys that concern a twin. */
bool rl_has_twin(const rl_inputs *inputs);

rl_slice rl_key_spell(const rl_key *key, rl_name *name, rl_slice id, rl_spelling *space);
/* Whether the text is this key, with any id. */
bool rl_key_matches(const rl_key *key, rl_name *name, rl_slice text);
void rl_key_listen(rl_listener *listener, const rl_key *channel, rl_name *name, rl_slice id, rl_listener_fn heard);
