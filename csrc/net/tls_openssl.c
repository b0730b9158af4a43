/* TLS through OpenSSL's memory BIOs. The error queue is the host's too, so every path leaves it empty. */
#include "net/tls.h"

#include "base/list.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <unistd.h>

static const char *take_reason(void) {
    unsigned long failure = ERR_peek_error();
    const char *reason =
        ERR_GET_LIB(failure) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(failure)) : ERR_reason_error_string(failure);
    ERR_clear_error();
    return reason ? reason : "unknown cause";
}

bool rl_tls_available(rl_error *error) {
    return OPENSSL_init_ssl(0, NULL) || rl_fail(error, RL_TLS, "cannot start OpenSSL: %s", take_reason());
}

void rl_tls_leave_thread(void) {
    OPENSSL_thread_stop();
}

/* An OpenSSL that came with another program, as OpenResty's does, looks only in its own empty folder. */
const char *rl_tls_system_authorities(void) {
    static const char *const usual[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Alpine, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Red Hat, Amazon Linux */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem",                  /* macOS, the BSDs */
    };
    const char *chosen = getenv(X509_get_default_cert_file_env()), *own = X509_get_default_cert_file();
    if (chosen || getenv(X509_get_default_cert_dir_env()) || access(own, R_OK) == 0)
        return chosen ? chosen : own;
    for (size_t at = 0; at < RL_COUNT(usual); at++)
        if (access(usual[at], R_OK) == 0)
            return usual[at];
    return own;
}

/* Either place may be missing. A certificate that is then refused says so. */
static void trust_system(SSL_CTX *context) {
    SSL_CTX_set_default_verify_dir(context);
    SSL_CTX_load_verify_locations(context, rl_tls_system_authorities(), NULL);
    ERR_clear_error();
}

/* OpenSSL's default would prompt on the terminal. */
static int no_passphrase(char *buffer, int size, int writing, void *unused) {
    (void)writing, (void)unused;
    memset(buffer, 0, (size_t)size);
    return 0;
}

static bool unusable(rl_error *error, const char *option, const char *path) {
    return rl_fail(error, RL_TLS, "cannot use tls.%s %s: %s", option, path, take_reason());
}

static bool load_files(SSL_CTX *context, const rl_tls_options *options, rl_error *error) {
    if (options->ca_file[0] && !SSL_CTX_load_verify_locations(context, options->ca_file, NULL))
        return unusable(error, "ca_file", options->ca_file);
    if (!options->ca_file[0] && options->verify)
        trust_system(context);
    if (!options->cert_file[0])
        return true;
    const char *key_file = options->key_file[0] ? options->key_file : options->cert_file;
    if (!SSL_CTX_use_certificate_chain_file(context, options->cert_file))
        return unusable(error, "cert_file", options->cert_file);
    if (!SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) || !SSL_CTX_check_private_key(context))
        return unusable(error, "key_file", key_file);
    return true;
}

static int allow_any_name(int valid, X509_STORE_CTX *store) {
    int fault = X509_STORE_CTX_get_error(store);
    return valid || fault == X509_V_ERR_HOSTNAME_MISMATCH || fault == X509_V_ERR_IP_ADDRESS_MISMATCH;
}

rl_tls_context *rl_tls_context_new(const rl_tls_options *options, rl_error *error) {
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context) {
        rl_fail(error, RL_TLS, "cannot set up TLS: %s", take_reason());
        return NULL;
    }
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) /* the system may ask for more */
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_verify(context, options->verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE,
                       options->any_name ? allow_any_name : NULL);
    SSL_CTX_set_default_passwd_cb(context, no_passphrase);
    if (load_files(context, options, error))
        return (rl_tls_context *)context;
    SSL_CTX_free(context);
    return NULL;
}

void rl_tls_context_free(rl_tls_context *context) {
    SSL_CTX_free((SSL_CTX *)context);
}

/* An address is checked as one, and is not sent as SNI. Neither a certificate nor SNI has a name's final dot. */
static bool expect_name(SSL *ssl, const char *given) {
    char name[sizeof(rl_tls_options){0}.server_name];
    rl_slice text = rl_text(given);
    text.size -= text.size > 1 && given[text.size - 1] == '.';
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return rl_slice_copy(text, name, sizeof name) &&
           (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name) ||
            (SSL_set1_host(ssl, name) && SSL_set_tlsext_host_name(ssl, name)));
}

rl_tls *rl_tls_new(rl_tls_context *context, const char *name, rl_error *error) {
    SSL *ssl = SSL_new((SSL_CTX *)context);
    if (ssl)
        SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (!ssl || !SSL_get_rbio(ssl) || !SSL_get_wbio(ssl) || !expect_name(ssl, name)) {
        rl_fail(error, RL_TLS, "cannot set up TLS: %s", take_reason());
        SSL_free(ssl);
        return NULL;
    }
    ERR_clear_error();
    SSL_set_connect_state(ssl);
    return (rl_tls *)ssl;
}

void rl_tls_free(rl_tls *tls) {
    SSL_free((SSL *)tls);
}

bool rl_tls_established(const rl_tls *tls) {
    return SSL_is_init_finished((const SSL *)tls);
}

static bool explain(SSL *ssl, int result, rl_error *error) {
    if (SSL_get_error(ssl, result) == SSL_ERROR_ZERO_RETURN)
        return rl_fail_passing(error, RL_UNAVAILABLE, "the server closed the connection");
    int cause = ERR_GET_REASON(ERR_peek_error());
    const char *reason = take_reason();
    if (cause == SSL_R_CERTIFICATE_VERIFY_FAILED)
        return rl_fail(error, RL_TLS, "the server's TLS certificate was refused: %s",
                       X509_verify_cert_error_string(SSL_get_verify_result(ssl)));
    if (cause == SSL_R_WRONG_VERSION_NUMBER || cause == SSL_R_PACKET_LENGTH_TOO_LONG)
        return rl_fail(error, RL_TLS, "the server does not speak TLS (%s): for a plain port use redis://", reason);
    return rl_fail(error, RL_TLS, "TLS failed: %s", reason);
}

static void collect_output(SSL *ssl, rl_buffer *wire) {
    size_t size = BIO_ctrl_pending(SSL_get_wbio(ssl));
    char *target = size ? rl_buffer_grow(wire, size) : NULL;
    if (target)
        BIO_read_ex(SSL_get_wbio(ssl), target, size, &size);
}

bool rl_tls_receive(rl_tls *tls, rl_slice received, rl_buffer *plain, rl_buffer *wire, rl_error *error) {
    SSL *ssl = (SSL *)tls;
    ERR_clear_error();
    if (received.size && BIO_write(SSL_get_rbio(ssl), received.data, (int)received.size) <= 0) {
        ERR_clear_error();
        return rl_fail_memory(error);
    }
    char record[16384];
    int size;
    while ((size = SSL_read(ssl, record, sizeof record)) > 0)
        rl_buffer_append(plain, (rl_slice){record, (size_t)size});
    collect_output(ssl, wire);
    return SSL_get_error(ssl, size) == SSL_ERROR_WANT_READ || explain(ssl, size, error);
}

bool rl_tls_send(rl_tls *tls, rl_slice plain, rl_buffer *wire, rl_error *error) {
    SSL *ssl = (SSL *)tls;
    size_t written;
    ERR_clear_error();
    if (!SSL_write_ex(ssl, plain.data, plain.size, &written))
        return explain(ssl, 0, error);
    collect_output(ssl, wire);
    return true;
}
