/* Confirming writes with WAIT, on the link that made them. One WAIT covers every write answered before it is sent. */
#pragma once

#include "redis/request.h"

/* Finishes or fails the request, which already has its reply. */
void rl_replicas_confirm(rl_link *link, rl_request *request);
