/* The routers that lead to a prefix and are up. */
#ifndef OPENSM_PLUGIN_ROUTERS_H
#define OPENSM_PLUGIN_ROUTERS_H

#include "opensm_plugin/opensm.h"
#include "opensm_plugin/settings.h"

enum {
    MAX_ROUTERS = 256
};

/* What a router has advertised about the way beyond it. 0 sets no limit. */
struct beyond {
    uint8_t mtu, rate, packet_life;
    bool is_cut_off;
};

struct routers {
    size_t count;
    uint64_t node_guids[MAX_ROUTERS];
    const osm_port_t *ports[MAX_ROUTERS];
    struct beyond beyond[MAX_ROUTERS];
};

/* Returns false if there are too many. The caller holds OpenSM's lock. */
bool routers_find(struct routers *routers, const osm_subn_t *subnet, const struct routes *routes,
                  uint64_t prefix);

/* Logs the routes that lead nowhere. The caller holds OpenSM's lock. */
void routers_log_missing(osm_opensm_t *osm, const struct routes *routes);

#endif
