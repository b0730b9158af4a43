/* TLS as a filter between buffers. It never sees a socket, so it cannot raise SIGPIPE or block.
 * Implemented by tls_openssl.c or, in a build without OpenSSL, by tls_missing.c. */
#pragma once

#include "base/error.h"

typedef struct rl_tls_options {
    char ca_file[1024], cert_file[1024], key_file[1024], server_name[256];
    bool verify;
    bool any_name; /* only the chain is verified */
} rl_tls_options;

typedef struct rl_tls_context rl_tls_context;
typedef struct rl_tls rl_tls;

/* Prepares the library, whose own exit handler is registered by now. False in a build without it. */
bool rl_tls_available(rl_error *error);

/* Frees what the library keeps for this thread. */
void rl_tls_leave_thread(void);

/* The file of the authorities that the system trusts. */
const char *rl_tls_system_authorities(void);
/* Reads the certificate files. */
rl_tls_context *rl_tls_context_new(const rl_tls_options *options, rl_error *error);
void rl_tls_context_free(rl_tls_context *context);

/* `name` is what the server's certificate must show. */
rl_tls *rl_tls_new(rl_tls_context *context, const char *name, rl_error *error);
/* Sends no goodbye. */
void rl_tls_free(rl_tls *tls);
bool rl_tls_established(const rl_tls *tls);

/* Takes bytes from the peer (none, to begin the handshake). Appends what they decrypt to, and any answer to send. */
bool rl_tls_receive(rl_tls *tls, rl_slice received, rl_buffer *plain, rl_buffer *wire, rl_error *error);
bool rl_tls_send(rl_tls *tls, rl_slice plain, rl_buffer *wire, rl_error *error);
