#include "opensm_plugin/routers.h"

#include <opensm/osm_service.h>

#include "libmadrmpp/wire/advert.h"

/* OpenSM unlinks a dead port as soon as a sweep reaches its switch, well before it drops it. */
static bool is_live_router(const osm_port_t *port)
{
    return port && osm_node_get_type(port->p_node) == IB_NODE_TYPE_ROUTER &&
           osm_physp_get_remote(port->p_physp) && osm_port_get_base_lid(port) &&
           osm_physp_get_port_state(port->p_physp) == IB_LINK_ACTIVE;
}

/* The flow rule ranks nodes. Of one router's ports in this subnet, the lowest GUID serves. */
static bool add_router(struct routers *routers, const osm_port_t *port)
{
    if (!is_live_router(port))
        return true;

    const uint64_t node_guid = cl_ntoh64(osm_node_get_node_guid(port->p_node));
    for (size_t i = 0; i < routers->count; i++) {
        if (routers->node_guids[i] != node_guid)
            continue;
        if (cl_ntoh64(port->guid) < cl_ntoh64(routers->ports[i]->guid))
            routers->ports[i] = port;
        return true;
    }
    if (routers->count == MAX_ROUTERS)
        return false;
    routers->node_guids[routers->count] = node_guid;
    routers->beyond[routers->count] = (struct beyond){0};
    routers->ports[routers->count++] = port;
    return true;
}

static bool add_route(struct routers *routers, const osm_subn_t *subnet, const struct route *route)
{
    if (route->port_guid != ROUTE_ANY)
        return add_router(routers, osm_get_port_by_guid(subnet, cl_hton64(route->port_guid)));
    MAP_FOREACH (osm_router_t, router, &subnet->rtr_guid_tbl)
        if (!add_router(routers, router->p_port))
            return false;
    return true;
}

/* Any port can register a record, so its codes may be anything. */
static void read_advert(struct routers *routers, const ib_service_record_t *advert)
{
    const uint8_t mtu = advert->service_data8[ADVERT_DATA8_MTU];
    const uint8_t rate = advert->service_data8[ADVERT_DATA8_RATE];

    for (size_t i = 0; i < routers->count; i++)
        if (routers->ports[i]->guid == advert->service_gid.unicast.interface_id)
            routers->beyond[i] = (struct beyond){
                .mtu = mtu,
                .rate = ib_rate_is_valid(rate) ? rate : 0,
                .packet_life =
                    advert->service_data8[ADVERT_DATA8_PACKET_LIFE] & IB_PATH_REC_BASE_MASK,
                .is_cut_off = !mtu,
            };
}

static void read_adverts(struct routers *routers, const osm_subn_t *subnet, uint64_t prefix)
{
    const cl_qlist_t *services = &subnet->sa_sr_list;

    for (const cl_list_item_t *item = cl_qlist_head(services); item != cl_qlist_end(services);
         item = cl_qlist_next(item)) {
        const ib_service_record_t *record = &((const osm_svcr_t *)item)->service_record;

        if ((cl_ntoh64(record->service_id) & ADVERT_SERVICE_MASK) == ADVERT_SERVICE_ID &&
            cl_ntoh64(record->service_data64[ADVERT_DATA64_PREFIX]) == prefix)
            read_advert(routers, record);
    }
}

/* If all are cut off, all stay: an advert may be out of date, and trying costs nothing. */
static void drop_those_cut_off(struct routers *routers)
{
    size_t kept = 0;

    for (size_t i = 0; i < routers->count; i++) {
        if (routers->beyond[i].is_cut_off)
            continue;
        routers->node_guids[kept] = routers->node_guids[i];
        routers->ports[kept] = routers->ports[i];
        routers->beyond[kept++] = routers->beyond[i];
    }
    if (kept)
        routers->count = kept;
}

bool routers_find(struct routers *routers, const osm_subn_t *subnet, const struct routes *routes,
                  uint64_t prefix)
{
    const struct route *end = routes->lines + routes->count;
    const struct route *first = routes->lines;

    /* As in stock OpenSM the first line that matches decides, and here its like join it. */
    while (first < end && first->prefix != prefix && first->prefix != ROUTE_ANY)
        first++;
    routers->count = 0;
    for (const struct route *route = first; route < end; route++)
        if (route->prefix == first->prefix && !add_route(routers, subnet, route))
            return false;
    read_adverts(routers, subnet, prefix);
    drop_those_cut_off(routers);
    return true;
}

void routers_log_missing(osm_opensm_t *osm, const struct routes *routes)
{
    for (const struct route *route = routes->lines; route < routes->lines + routes->count; route++)
        if (route->port_guid != ROUTE_ANY &&
            !is_live_router(osm_get_port_by_guid(&osm->subn, cl_hton64(route->port_guid))))
            PLUGIN_LOG(&osm->log, OSM_LOG_INFO,
                       "no router port 0x%016" PRIx64 " is up, for prefix 0x%016" PRIx64,
                       route->port_guid, route->prefix);
}
