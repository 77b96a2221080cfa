/* Socket addresses, and binding an ID to one. */
#include "fabric/devices/rdmacm/id.h"

enum {
    MAX_BACKLOG = 1024 /* Linux's default net.rdma_ucm.max_backlog. */
};

size_t address_size(const union id_address *address)
{
    switch (address->any.sa_family) {
    case AF_INET:
        return sizeof address->ip.v4;
    case AF_INET6:
        return sizeof address->ip.v6;
    case AF_IB:
        return sizeof address->ib;
    default:
        return 0;
    }
}

int address_read(union id_address *address, const void *given, size_t size)
{
    memset(address, 0, sizeof *address);
    memcpy(address, given, size < sizeof *address ? size : sizeof *address);
    return size && size == address_size(address) ? 0 : -EINVAL;
}

/* As in Linux, the loopback address names no device either. */
bool address_is_any(const union id_address *address)
{
    const struct in6_addr *v6 = &address->ip.v6.sin6_addr;

    if (address->any.sa_family == AF_IB)
        return ib_addr_any(&address->ib.sib_addr) || ib_addr_loopback(&address->ib.sib_addr);
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_UNSPECIFIED(v6) || IN6_IS_ADDR_LOOPBACK(v6);
    return address->ip.v4.sin_addr.s_addr == htobe32(INADDR_ANY) ||
           address->ip.v4.sin_addr.s_addr == htobe32(INADDR_LOOPBACK);
}

uint32_t address_owner(const struct fabric *fabric, const union id_address *address)
{
    const struct in6_addr *v6 = &address->ip.v6.sin6_addr;
    struct madrmpp_gid gid;

    if (address->any.sa_family == AF_INET)
        return fabric_port_by_ip(fabric, be32toh(address->ip.v4.sin_addr.s_addr));
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_V4MAPPED(v6) ? fabric_port_by_ip(fabric, be32toh(v6->s6_addr32[3]))
                                        : NO_INDEX;

    memcpy(&gid, &address->ib.sib_addr, sizeof gid);
    const uint32_t port = fabric_port_by_guid(fabric, madrmpp_gid_guid(&gid));
    if (port == NO_INDEX)
        return NO_INDEX;

    const struct madrmpp_gid own = port_gid(fabric, port);
    return memcmp(&gid, &own, sizeof gid) ? NO_INDEX : port;
}

uint64_t address_service(const struct rdmacm_id *id, const union id_address *address)
{
    if (address->any.sa_family == AF_IB)
        return be64toh(address->ib.sib_sid);
    return (uint64_t)id->space << 16 | be16toh(address->ip.v4.sin_port);
}

/* The service that a bind asks for, or 0 in a port space that the ID cannot use. */
static uint64_t wanted_service(const struct rdmacm_id *id, const union id_address *address)
{
    static const uint16_t spaces[] = {RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP};

    if (address->any.sa_family != AF_IB)
        return address_service(id, address);

    const uint64_t mask = be64toh(address->ib.sib_sid_mask);
    const uint64_t wanted = be64toh(address->ib.sib_sid) & mask;
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
        if ((id->space == RDMA_PS_IB || id->space == spaces[i]) &&
            service_space(wanted) == (spaces[i] & service_space(mask)))
            return (uint64_t)spaces[i] << 16 | service_port(wanted);
    return 0;
}

int id_attach(struct rdmacm_id *id, uint32_t port, uint16_t pkey)
{
    if (!(id->port = device_port(id->file->device, port)))
        return -ENOMEM;
    id->pkey = pkey ? pkey : id->port->facts.pkeys[0] | PKEY_FULL_MEMBER;
    id->path.sgid = id->port->gid;
    return 0;
}

int id_publish(struct rdmacm_id *id)
{
    return kernel_cm_bind(fabric_of(id), id->file->file.host->index, id->file->device->endpoint.id,
                          &id->binding, &id->binding_slot);
}

void id_unbind(struct rdmacm_id *id)
{
    if (id->binding_slot != NO_INDEX)
        kernel_cm_unbind(fabric_of(id), id->file->file.host->index, id->binding_slot);
    id->binding_slot = NO_INDEX;
}

static int take_service(struct rdmacm_id *id, uint64_t service_id)
{
    id->binding.service_id = service_id;
    if (service_port(service_id))
        return id_publish(id);
    id->binding.service_id += kernel_cm_spare_port(fabric_of(id), id->file->file.host->index,
                                                   (uint16_t)service_space(service_id));
    return 0;
}

/* sysfs names lo as each device's interface, so a program that looks its address up there expects
 * 127.0.0.1 to give it a device. libfabric, though, probes with a TCP-space ID and no port number,
 * and uses the ports' own addresses only if it gets none. */
static uint32_t port_to_bind(const struct rdmacm_id *id, const union id_address *address)
{
    if (address->any.sa_family == AF_INET &&
        address->ip.v4.sin_addr.s_addr == htobe32(INADDR_LOOPBACK) &&
        (address->ip.v4.sin_port || id->space != RDMA_PS_TCP))
        return port_toward(id->file->file.host, &(struct madrmpp_gid){0}, true);
    return address_is_any(address) ? NO_INDEX : address_owner(fabric_of(id), address);
}

int id_bind(struct rdmacm_id *id, const union id_address *address)
{
    const struct fabric *fabric = fabric_of(id);
    const bool is_ib = address->any.sa_family == AF_IB;
    const uint64_t service_id = wanted_service(id, address);
    const uint32_t port = port_to_bind(id, address);
    int error = 0;

    if (id->state != ID_IDLE)
        return -EINVAL;
    if (!service_id)
        return -EPROTONOSUPPORT;
    if (!address_is_any(address) &&
        (port == NO_INDEX || fabric_node_of(fabric, port)->host != id->file->file.host->index))
        return is_ib ? -ENODEV : -EADDRNOTAVAIL;

    id->binding.port = address_is_any(address) ? NO_INDEX : port;
    id->binding.family = address->any.sa_family;
    if (!id->has_family_option)
        id->binding.family_only = address->any.sa_family == AF_INET;
    if ((port != NO_INDEX &&
         (error = id_attach(id, port, is_ib ? be16toh(address->ib.sib_pkey) : 0))) ||
        (error = take_service(id, service_id))) {
        id->port = NULL;
        return error;
    }
    id->source = *address;
    if (is_ib) {
        id->source.ib.sib_sid = htobe64(id->binding.service_id);
        id->source.ib.sib_sid_mask = UINT64_MAX;
    } else {
        id->source.ip.v4.sin_port = htobe16(service_port(id->binding.service_id));
    }
    id->state = ID_BOUND;
    return 0;
}

int command_bind(struct command *command)
{
    union id_address address;
    const int error = address_read(&address, &command->bind.addr, command->bind.addr_size);

    return error ? error : id_bind(command->id, &address);
}

int command_listen(struct command *command)
{
    struct rdmacm_id *id = command->id;
    const uint32_t backlog = command->listen.backlog;
    int error;

    if (id->state == ID_IDLE &&
        (error = id_bind(id, &(union id_address){.ib.sib_family = AF_INET})))
        return error;
    if (id->state != ID_BOUND)
        return -EINVAL;
    id->binding.listens = true;
    if ((error = id_publish(id))) {
        id->binding.listens = false;
        return error;
    }
    id->backlog = backlog && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
    id->state = ID_LISTENING;
    DL_APPEND2(id->file->device->listeners, id, prev_listener, next_listener);
    return 0;
}
