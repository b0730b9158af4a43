#include "sync/errand.h"

#include <stdlib.h>

static void on_done(void *owner, rl_request *request) {
    rl_errand *errand = owner;
    if (errand->done)
        errand->done(errand->owner, request);
    rl_errand_cancel(&errand);
}

rl_errand *rl_errand_send(rl_client *client, rl_request *request, void (*done)(void *, rl_request *), void *owner) {
    rl_errand *errand = request ? malloc(sizeof *errand) : NULL;
    if (!errand) {
        rl_request_drop(&request);
        return NULL;
    }
    *errand = (rl_errand){rl_client_ref(client), request, done, owner};
    client->errands++;
    rl_request_submit(request, on_done, errand);
    return errand;
}

void rl_errand_detach(rl_errand **errand) {
    if (*errand)
        (*errand)->done = NULL;
    *errand = NULL;
}

void rl_errand_cancel(rl_errand **pointer) {
    rl_errand *errand = *pointer;
    if (!errand)
        return;
    *pointer = NULL;
    rl_request_drop(&errand->request);
    errand->client->errands--;
    rl_client_check_closing(errand->client);
    rl_client_unref(errand->client);
    free(errand);
}
