/* What the subcommands share: choosing the local port, and naming another. Calls that return an
 * int give an exit status, and have said what went wrong. */
#ifndef CMD_MADRMPP_ENDPOINT_H
#define CMD_MADRMPP_ENDPOINT_H

#include <getopt.h>

#include <madrmpp/sa.h>

#define PORT_SHORT_OPTIONS "C:P:"
#define PORT_LONG_OPTIONS                                                                          \
    {"Ca", required_argument, NULL, 'C'},                                                          \
    {                                                                                              \
        "Port", required_argument, NULL, 'P'                                                       \
    }
#define PORT_OPTIONS_HELP                                                                          \
    "  -C, --Ca DEVICE    the local device (default: the first with an active port)\n"             \
    "  -P, --Port N       the local port\n"

/* How long a command waits for the SA before it calls the SM dead. */
enum {
    COMMAND_TIMEOUT_MS = 4000
};

/* Takes getopt's result. Returns false for a bad value, and for any option but -C and -P. */
bool port_option(struct madrmpp_sa_options *options, int option, const char *argument);

/* Reads milliseconds, or says what is wrong with them. */
bool timeout_option(const char *argument, int *timeout_ms);

int open_sa(struct madrmpp_sa **sa, const struct madrmpp_sa_options *options);

struct endpoint {
    struct madrmpp_gid gid;
    uint16_t lid; /* Only when the text was a LID, since a port may have several. */
};

/* text is a name, LID, GUID or GID. An ambiguous name lists its matches. */
int find_endpoint(struct madrmpp_sa *sa, const char *text, struct endpoint *endpoint);
int find_endpoint_within(struct madrmpp_sa *sa, const char *text, int timeout_ms,
                         struct endpoint *endpoint);

/* Sets the destination, and returns its components. */
uint64_t aim_path(struct madrmpp_path *path, const struct endpoint *destination);

/* The path from the local port to text. On entry, path holds the other components wanted. */
int find_path(struct madrmpp_sa *sa, const char *text, uint64_t components,
              struct madrmpp_path *path);

#endif
