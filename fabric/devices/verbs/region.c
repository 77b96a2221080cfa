/* Memory regions and windows. Nothing is pinned or remapped: the adapter uses the program's own
 * addresses, so its memory means after fork just what it would without us. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fabric/devices/verbs/objects.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

static const uint32_t KNOWN_ACCESS = IBV_ACCESS_LOCAL_WRITE | REMOTE_RIGHTS | IBV_ACCESS_MW_BIND |
                                     IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB |
                                     IBV_ACCESS_OPTIONAL_RANGE;

struct region {
    struct ibv_mr verbs;
    struct adapter *adapter;
    uint64_t start;
    uint32_t access;
};

struct window {
    struct ibv_mw verbs;
    struct adapter *adapter;
};

static uintptr_t offset_in_page(uint64_t address)
{
    return address % (uintptr_t)sysconf(_SC_PAGESIZE);
}

/* Faults the pages in, as pinning would, which also proves that they can be used so. */
static int check_pages(void *address, size_t length, bool writable)
{
    const int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    const uintptr_t lead = offset_in_page((uintptr_t)address);
    void *first = (void *)((uintptr_t)address - lead);

    if (!length || !madvise(first, lead + length, advice))
        return 0;
    /* Before Linux 5.14 we can only ask whether they are mapped. */
    if (madvise(NULL, 0, advice) && !msync(first, lead + length, MS_ASYNC))
        return 0;
    return -EFAULT;
}

static int check_region(const struct region *region)
{
    const struct ibv_mr *verbs = &region->verbs;
    const uintptr_t lead = offset_in_page((uintptr_t)verbs->addr);

    if (region->access & IBV_ACCESS_ON_DEMAND)
        return -EOPNOTSUPP;
    if (region->access & ~KNOWN_ACCESS ||
        (region->access & RIGHTS_THAT_WRITE && !(region->access & IBV_ACCESS_LOCAL_WRITE)) ||
        verbs->length > UINTPTR_MAX - (uintptr_t)verbs->addr ||
        verbs->length > UINT64_MAX - region->start)
        return -EINVAL;
    /* An adapter maps whole pages, and at least one. */
    if (lead != offset_in_page(region->start) || !(lead + verbs->length))
        return -EINVAL;
    return check_pages(verbs->addr, verbs->length,
                       region->access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
}

static void grant_region(const struct region *region)
{
    struct grant *grant = memory_grant(&region->adapter->keys, region->verbs.lkey);

    grant->domain = region->verbs.pd;
    grant->rights = region->access | RIGHT_LOCAL_READ;
    grant->start = region->access & IBV_ACCESS_ZERO_BASED ? 0 : region->start;
    grant->length = region->verbs.length;
    grant->bytes = region->verbs.addr;
}

/* Returns 0 if there is no room. */
static uint32_t add_key(struct ibv_pd *domain, enum grant_kind kind)
{
    const uint32_t key = memory_add(&domain_of(domain)->adapter->keys, kind, domain);

    domain_of(domain)->users += key != 0;
    return key;
}

/* Frees the object too. */
static int remove_key(struct adapter *adapter, struct ibv_pd *domain, uint32_t key, void *object)
{
    int error = 0;

    if (adapter_enter(adapter)) {
        error = memory_remove(&adapter->keys, key);
        domain_of(domain)->users -= !error;
        adapter_leave(adapter);
    }
    if (!error)
        free(object);
    return verbs_status(error);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *domain, void *address, size_t length, uint64_t start,
                                unsigned access)
{
    struct region wanted = {
        .verbs = {.context = domain->context, .pd = domain, .addr = address, .length = length},
        .start = start,
        .access = access,
    };
    const int error = check_region(&wanted);

    if (error)
        return verbs_null(error);
    if (!(wanted.adapter = domain_enter(domain_of(domain))))
        return NULL;

    struct region *region = malloc(sizeof(*region));
    const uint32_t key = region ? add_key(domain, GRANT_REGION) : 0;

    wanted.verbs.handle = wanted.verbs.lkey = wanted.verbs.rkey = key;
    if (key)
        grant_region(&wanted);
    adapter_leave(wanted.adapter);
    if (!key) {
        free(region);
        return verbs_null(-ENOMEM);
    }
    *region = wanted;
    return &region->verbs;
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *domain, void *address, size_t length, uint64_t start,
                               int access)
{
    return ibv_reg_mr_iova2(domain, address, length, start, (unsigned)access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *domain, void *address, size_t length, int access)
{
    return ibv_reg_mr_iova2(domain, address, length, (uintptr_t)address, (unsigned)access);
}

static int replace_region(struct region *region, const struct region *wanted)
{
    if (!adapter_enter(region->adapter))
        return -EIO;

    const bool is_busy = memory_grant(&region->adapter->keys, region->verbs.lkey)->windows;

    if (!is_busy) {
        domain_of(region->verbs.pd)->users--;
        domain_of(wanted->verbs.pd)->users++;
        *region = *wanted;
        grant_region(region);
    }
    adapter_leave(region->adapter);
    return is_busy ? -EBUSY : 0;
}

int ibv_rereg_mr(struct ibv_mr *handle, int flags, struct ibv_pd *domain, void *address,
                 size_t length, int access)
{
    struct region *region = CONTAINER(handle, struct region, verbs);
    struct region wanted = *region;
    int error = -EINVAL;

    if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
        wanted.verbs.addr = address;
        wanted.verbs.length = length;
        wanted.start = (uintptr_t)address;
    }
    if (flags & IBV_REREG_MR_CHANGE_PD)
        wanted.verbs.pd = domain;
    if (flags & IBV_REREG_MR_CHANGE_ACCESS)
        wanted.access = (uint32_t)access;
    if (!(flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) && wanted.verbs.pd &&
        wanted.verbs.pd->context == handle->context && !(error = check_region(&wanted)))
        error = replace_region(region, &wanted);
    return verbs_status(error) ? IBV_REREG_MR_ERR_INPUT : 0;
}

int ibv_dereg_mr(struct ibv_mr *handle)
{
    struct region *region = CONTAINER(handle, struct region, verbs);

    return remove_key(region->adapter, handle->pd, handle->handle, region);
}

static struct ibv_mw *alloc_window(struct ibv_pd *domain, enum ibv_mw_type type)
{
    if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
        return verbs_null(-EINVAL);

    struct adapter *adapter = domain_enter(domain_of(domain));

    if (!adapter)
        return NULL;

    struct window *window = malloc(sizeof(*window));
    const uint32_t key =
        window ? add_key(domain, type == IBV_MW_TYPE_1 ? GRANT_WINDOW_1 : GRANT_WINDOW_2) : 0;

    adapter_leave(adapter);
    if (!key) {
        free(window);
        return verbs_null(-ENOMEM);
    }
    *window = (struct window){
        .verbs =
            {.context = domain->context, .pd = domain, .rkey = key, .handle = key, .type = type},
        .adapter = adapter,
    };
    return &window->verbs;
}

static int dealloc_window(struct ibv_mw *handle)
{
    struct window *window = CONTAINER(handle, struct window, verbs);

    return remove_key(window->adapter, handle->pd, handle->handle, window);
}

void region_add_calls(struct verbs_context *calls)
{
    calls->context.ops.alloc_mw = alloc_window;
    calls->context.ops.dealloc_mw = dealloc_window;
}

int ibv_fork_init(void)
{
    return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}
