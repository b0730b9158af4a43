/* Where nobody else can say which server is the primary, its address does. */
#pragma once

#include "redis/router.h"

/* For one server, given as a URL. */
extern const rl_discovery rl_address_discovery;

/* Looks the name up again and makes a new connection. Links to any other server than that one's are closed. */
void rl_address_ask_primacy(rl_node *node, bool in_vain);
