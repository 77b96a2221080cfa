/* The terms on which a query may use a route: its P_Key, SL, MTU, rate and lifetime. */
#ifndef OPENSM_PLUGIN_TERMS_H
#define OPENSM_PLUGIN_TERMS_H

#include "opensm_plugin/query.h"
#include "opensm_plugin/snapshot.h"

/* Everything but the query that terms depend on. */
struct circumstances {
    uint64_t limits;
    const osm_qos_level_t *level;
    uint32_t from_profile;
    uint32_t to_profile;
    bool loopback;
};

struct terms {
    bool usable;
    uint8_t sl; /* Before the routing engine has its say. */
    uint8_t mtu;
    uint8_t packet_life;
    uint8_t rate[2]; /* By whether the path is reversible: both ends must then know the code. */
    ib_net16_t pkey;
};

struct terms terms_work_out(const struct query *query, const struct snapshot *snapshot,
                            const struct circumstances *circumstances);

/* Whether ports of these profiles may know of each other. */
bool terms_share_partition(const struct query *query, const struct snapshot *snapshot, uint32_t one,
                           uint32_t other);

/* Whether the QoS policy, if any, treats some ports unlike others. */
bool terms_policy_names_ports(const struct query *query);

/* The QoS level, or NULL. */
const osm_qos_level_t *terms_level(const struct query *query, const osm_physp_t *from,
                                   const osm_physp_t *to);

#endif
