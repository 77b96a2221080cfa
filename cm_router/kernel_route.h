/* What the two halves of the kernel's route share. */
#ifndef CM_ROUTER_KERNEL_ROUTE_H
#define CM_ROUTER_KERNEL_ROUTE_H

#include "cm_router/handle.h"
#include "cm_router/rdma_ids.h"

struct kernel_route {
    struct rdma_event_channel *channel;
    struct timers timers;
};

struct kernel_link {
    struct timer timer; /* First, so that a timer is its link. The kernel has no deadlines. */
    struct madrmpp_connection *connection;
    struct rdma_cm_id *id;
    bool asks_for_path; /* Its only job is to fetch the kernel's path. */
};

static inline struct kernel_route *route_of(const struct madrmpp_cm *cm)
{
    return cm->route;
}

static inline bool is_lookup(const struct madrmpp_connection *connection)
{
    return connection->qp_type == IBV_QPT_UD;
}

/* Gives the connection its link. On failure, destroys the ID and returns NULL. */
struct kernel_link *kernel_attach(struct rdma_cm_id *id, struct madrmpp_connection *connection);
void kernel_release(struct madrmpp_connection *connection);
void kernel_set_deadline(const struct madrmpp_connection *connection, uint64_t deadline);

/* A connect's next steps. They return an error that ends it, or 0. */
int kernel_address_resolved(const struct kernel_link *link);
int kernel_route_resolved(const struct kernel_link *link);

int kernel_serve(struct madrmpp_cm *cm);

#endif
