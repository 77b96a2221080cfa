/* OpenSM's own structures. Without osm_config.h first they have another layout. */
#ifndef OPENSM_PLUGIN_OPENSM_H
#define OPENSM_PLUGIN_OPENSM_H

#include <opensm/osm_config.h>

#include <opensm/osm_helper.h>
#include <opensm/osm_opensm.h>
#include <opensm/osm_partition.h>
#include <opensm/osm_qos_policy.h>
#include <opensm/osm_router.h>
#include <opensm/osm_switch.h>
#include <opensm/osm_version.h>

#define PLUGIN_LOG(log, level, format, ...)                                                        \
    osm_log(log, level, "madrmpp: " format "\n", __VA_ARGS__)

/* Visits a cl_qmap_t in key order. The map item is the first member of each of OpenSM's types. */
#define MAP_FOREACH(type, item, map)                                                               \
    for (const type *(item) = (const type *)cl_qmap_head(map);                                     \
         &(item)->map_item != cl_qmap_end(map);                                                    \
         (item) = (const type *)cl_qmap_next(&(item)->map_item))

#endif
