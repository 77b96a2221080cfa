/* Address handles. */
#include <stdlib.h>

#include "fabric/devices/verbs/objects.h"
#include "libmadrmpp/wire/packet.h"

enum {
    FLOW_LABEL_MASK = 0xfffff
};

bool address_is_valid(struct ibv_context *context, const struct ibv_ah_attr *attributes)
{
    const struct adapter *adapter = context_of(context)->adapter;
    const uint32_t port = context_port(context, attributes->port_num);

    if (adapter->carrier || port == NO_INDEX)
        return false;
    return attributes->is_global
               ? fabric_port_guid(adapter_fabric(adapter), port, attributes->grh.sgid_index)
               : !fabric_is_roce(adapter_fabric(adapter), port);
}

struct madrmpp_address address_from(const struct ibv_ah_attr *attributes)
{
    struct madrmpp_address to = {
        .lid = attributes->dlid,
        .sl = attributes->sl & MAX_SL,
        .path_bits = attributes->src_path_bits,
        .has_grh = attributes->is_global,
        .gid_index = attributes->grh.sgid_index,
        .hop_limit = attributes->grh.hop_limit,
        .tclass = attributes->grh.traffic_class,
        .flow_label = attributes->grh.flow_label & FLOW_LABEL_MASK,
    };

    memcpy(to.gid.raw, attributes->grh.dgid.raw, sizeof(to.gid.raw));
    return to;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *domain, struct ibv_ah_attr *attributes)
{
    struct adapter *adapter = domain_enter(domain_of(domain));

    if (!adapter)
        return NULL;

    struct address *address = malloc(sizeof(*address));
    int error = address_is_valid(domain->context, attributes) ? 0 : -EINVAL;

    if (!error)
        error = address ? domain_admit(domain_of(domain), OBJECT_ADDRESS) : -ENOMEM;
    adapter_leave(adapter);
    if (error) {
        free(address);
        return verbs_null(error);
    }
    *address = (struct address){.verbs = {.context = domain->context, .pd = domain},
                                .adapter = adapter,
                                .to = address_from(attributes)};
    return &address->verbs;
}

int ibv_destroy_ah(struct ibv_ah *handle)
{
    struct address *address = CONTAINER(handle, struct address, verbs);

    if (adapter_enter(address->adapter)) {
        domain_release(domain_of(handle->pd), OBJECT_ADDRESS);
        adapter_leave(address->adapter);
    }
    free(address);
    return 0;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_number, struct ibv_wc *wc,
                        struct ibv_grh *grh, struct ibv_ah_attr *attributes)
{
    const uint8_t *bytes = (const uint8_t *)grh;
    const uint32_t port = context_port(context, port_number);

    *attributes = (struct ibv_ah_attr){.dlid = wc->slid,
                                       .sl = wc->sl,
                                       .src_path_bits = wc->dlid_path_bits,
                                       .port_num = port_number};
    if (!(wc->wc_flags & IBV_WC_GRH))
        return 0;

    const int index = port == NO_INDEX
                          ? -1
                          : fabric_guid_index(adapter_fabric(context_of(context)->adapter), port,
                                              be64toh(grh->dgid.global.interface_id));

    if (verbs_status(index < 0 ? -EINVAL : 0))
        return -1;
    attributes->is_global = true;
    attributes->grh = (struct ibv_global_route){
        .dgid = grh->sgid,
        .flow_label = wire_get32(bytes, GRH_FLOW_LABEL),
        .sgid_index = (uint8_t)index,
        .hop_limit = wire_get8(bytes, GRH_HOP_LIMIT),
        .traffic_class = wire_get8(bytes, GRH_TCLASS),
    };
    return 0;
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *domain, struct ibv_wc *wc, struct ibv_grh *grh,
                                     uint8_t port_number)
{
    struct ibv_ah_attr attributes;

    if (ibv_init_ah_from_wc(domain->context, port_number, wc, grh, &attributes))
        return NULL;
    return ibv_create_ah(domain, &attributes);
}
