/* A name within a client, shared by all handles on it. */
#pragma once

#include "client/client.h"

#define RL_MAX_NAME 4096

typedef struct rl_name {
    rl_map_entry entry; /* its key is the text, prefix included */
    unsigned refs;
    int slot;
    rl_client *client;
    rl_list holds, shared_holds; /* not yet released, oldest first; the second are readers' and permits */
    rl_list wait_queues;
    /* The required keys of the last script that had many, as a request spells them. */
    const struct rl_own_script *spelled_for;
    rl_buffer spelled;
    int updaters;     /* callers of update that wait for a turn */
    bool braced;      /* has a "{", so Redisson adds no tag */
    bool scattered;   /* Redisson's other keys hash to other slots */
    bool has_twin;    /* another name has the same tagged form, as "job" and "{job}" do */
    uint8_t tag_size; /* 0 until one of our own keys is first spelled */
    char tag[9];      /* ":{S}", which puts our own keys in the slot; S has at most six digits */
    char text[];
} rl_name;

/* Puts the client's prefix before the text. */
rl_name *rl_name_get(rl_client *client, rl_slice text);
rl_name *rl_name_find(rl_client *client, rl_slice full_text);
/* Fills in the twin as far as spelling its keys needs. `space` has room for the name and two more bytes. */
void rl_name_twin(const rl_name *name, rl_name *twin, char *space);
void rl_name_unref(rl_name *name);
