/* Protection domains. */
#include <stdlib.h>

#include "fabric/devices/verbs/objects.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct adapter *adapter = context_enter(context);

    if (!adapter)
        return NULL;

    struct domain *domain = malloc(sizeof(*domain));
    const bool admitted = domain && adapter_admit(adapter, OBJECT_DOMAIN);

    adapter_leave(adapter);
    if (!admitted) {
        free(domain);
        return verbs_null(-ENOMEM);
    }
    *domain = (struct domain){.verbs.context = context, .adapter = adapter};
    return &domain->verbs;
}

int ibv_dealloc_pd(struct ibv_pd *handle)
{
    struct domain *domain = domain_of(handle);

    if (!adapter_enter(domain->adapter))
        return 0;

    const bool is_busy = domain->users;

    if (!is_busy)
        domain->adapter->objects[OBJECT_DOMAIN]--;
    adapter_leave(domain->adapter);
    if (is_busy)
        return verbs_status(-EBUSY);
    free(domain);
    return 0;
}

/* librdmacm keeps a default domain for each device, so a child of fork may need its parent's. */
struct adapter *domain_enter(struct domain *domain)
{
    struct adapter *adapter = context_enter(domain->verbs.context);

    if (adapter && domain->adapter != adapter) {
        domain->adapter = adapter;
        domain->users = 0;
        adapter->objects[OBJECT_DOMAIN]++;
    }
    return adapter;
}

int domain_admit(struct domain *domain, enum object_kind kind)
{
    if (!adapter_admit(domain->adapter, kind))
        return -ENOMEM;
    domain->users++;
    return 0;
}

void domain_release(struct domain *domain, enum object_kind kind)
{
    domain->adapter->objects[kind]--;
    domain->users--;
}
