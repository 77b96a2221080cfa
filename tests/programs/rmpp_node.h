/* A client or server that trades patterned messages, over either of two RMPP implementations. */
#ifndef TESTS_PROGRAMS_RMPP_NODE_H
#define TESTS_PROGRAMS_RMPP_NODE_H

#include <madrmpp/agent.h>

struct backend {
    void (*open)(const struct madrmpp_port *port, const struct madrmpp_agent_options *options);
    void (*send)(const struct madrmpp_message *message);
    /* Blocks for the next message that arrives. It stays valid until the next call. */
    struct madrmpp_message (*receive)(void);
    void (*close)(void);
};

/* Straight over libibumad, with the kernel's RMPP and none of the library's. */
extern const struct backend kernel_backend;

#endif
