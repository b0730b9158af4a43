/* The caller's own commands and scripts. They are never sent twice, and a hold may guard them. */
#pragma once

#include "hold/hold.h"

#define RL_MAX_GUARDED_WORDS 7000

typedef struct rl_command {
    rl_script *script;     /* NULL for a plain command */
    const rl_slice *words; /* for a script: its keys, then its arguments */
    size_t count, keys;
    rl_hold *guard; /* a script must then come from rl_guarded_script */
    rl_node *node;  /* in place of routing by key */
    bool probes;    /* for check(), which may send what a caller may not */
    bool commits;   /* a plain command, whose success releases the guard */
    bool unlimited; /* by max_pending, as a commit is anyway */
} rl_command;

rl_script *rl_guarded_script(rl_slice source);
rl_op *rl_command_start(rl_client *client, const rl_command *command, rl_scope *scope);
