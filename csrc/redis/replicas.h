/* Confirming writes with WAIT, on the link that made them. One WAIT covers every write answered before it is sent.
 *
 * A replica that does not confirm has died or has been promoted, and its primary cannot say which. So with
 * replicas = "auto", the router's discovery is asked whether that is still the primary. */
#pragma once

#include "redis/request.h"

/* From when it was asked for, a yes covers the writes of this long. */
#define RL_PRIMACY_LASTS RL_SECOND

/* True if what is written to the node must be confirmed. */
static inline bool rl_replicas_awaited(const rl_node *node) {
    return node->router->config->replicas > 0 || node->replicas.expected > 0;
}

/* Somebody says that the node has so many. Only a yes lowers the number. */
void rl_replicas_expect(rl_node *node, int count);
/* The same, by the word of the sentinels or the slot map. */
void rl_replicas_announce(rl_node *node, int count);
/* The node is still the primary, by a question that was asked at that time. 0 withdraws the last yes. */
void rl_replicas_affirm(rl_node *node, rl_time asked_at);

/* Finishes or fails the request, which already has its reply. */
void rl_replicas_confirm(rl_link *link, rl_request *request);
/* For how long a WAIT may keep the link silent. */
rl_time rl_replicas_silence(const rl_link *link);
/* For a link that has closed. */
void rl_replicas_abandon(rl_link *link);
/* True, with the error, for a reply which says that WAIT will never work. */
bool rl_replicas_wait_refused(const rl_answer *answer, rl_error *error);
