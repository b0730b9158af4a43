#include "redis/address.h"

#include "redis/replicas.h"

/* Links to any other server are closed, so the yes holds for all that are left. */
static void judge(rl_link *fresh) {
    rl_node *node = fresh->lane->node;
    rl_error why;
    if (fresh->on_replica)
        return;
    rl_fail_passing(&why, RL_UNAVAILABLE, "its address now leads to another server");
    for (size_t id = 0; id < RL_LANE_COUNT; id++)
        RL_EACH(at, &node->lanes[id].links) {
            rl_link *link = RL_CONTAINER(at, rl_link, in_lane);
            if (link->greeted && strcmp(link->run_id, fresh->run_id) != 0)
                rl_link_close(link, &why);
        }
    rl_replicas_affirm(node, node->primacy.asked_at);
}

static void on_looked_up(void *owner, const rl_addresses *found, const rl_error *error) {
    (void)error;
    rl_node *node = owner;
    node->primacy.lookup = NULL;
    if (found->count) {
        rl_node_set_addresses(node, found);
        node->lookup_due = false;
        rl_lane_link(&node->lanes[RL_LANE_CHECK]);
    }
}

void rl_address_ask_primacy(rl_node *node, bool in_vain) {
    (void)in_vain;
    rl_lane *lane = &node->lanes[RL_LANE_CHECK];
    rl_addresses literal;
    rl_error ignored;
    if (node->primacy.lookup || rl_timer_armed(&lane->pause))
        return;
    if (!rl_list_empty(&lane->links)) {
        rl_lane_hurry(lane, node->router->config->io_timeout / 2);
        return;
    }
    node->primacy.asked_at = rl_now();
    lane->reached = judge;
    if (rl_lookup_literal(&node->endpoint, &literal))
        rl_lane_link(lane);
    else
        node->primacy.lookup = rl_lookup_start(&node->endpoint, on_looked_up, node, &ignored);
}

const rl_discovery rl_address_discovery = {.ask_primacy = rl_address_ask_primacy,
                                           .witness = "no new connection to its address showed"};
