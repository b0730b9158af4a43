/* What a server says of itself that can change while it runs: its replicas, and whether it may evict.
 *
 * The questions go ahead of other commands on their link, so they cost no round trip. */
#pragma once

#include "redis/request.h"

/* The value of a field in the text of INFO; empty if there is none. No I/O. */
rl_slice rl_info_field(rl_slice info, const char *name);

/* Does nothing if this link has asked within the last second. False without memory. */
bool rl_survey_ask(rl_link *link);

/* False if the request takes something that the node may evict. It has then failed, or is resumed once the node has
 * been asked again, so that a cure counts at once. */
bool rl_survey_permits(rl_node *node, rl_request *request);
