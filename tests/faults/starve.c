/* A preload library that fails a program's Nth request for memory. tests/faults/under sets it up.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/rdma_cma.h>

#include "tests/faults/starve.h"

enum {
    STACK_DEPTH = 32,
    TELLING_FRAMES = 6,
    PLACE_SLOTS = 1 << 14,
    MARK_SIZE = 1024,
};

/* dlsym could not find these without allocating. */
void *next_malloc(size_t size) __asm__("__libc_malloc");
void *next_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *next_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *next_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static const char *mark_path, *spared, *only;
static long victim;
static bool lasts, by_place;
static atomic_long *requests; /* Shared with forked children, so that one request fails in all. */
static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void arm(void)
{
    const char *program = getenv(STARVE_PROGRAM), *kind = getenv(STARVE_KIND);
    const char *number = getenv(STARVE_NUMBER);
    void *frame;

    if (!program || !kind || !number || strcmp(program, program_invocation_short_name) != 0)
        return;
    backtrace(&frame, 1); /* The first one loads a library. */
    requests =
        mmap(NULL, sizeof *requests, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    mark_path = getenv(STARVE_MARK);
    spared = getenv(STARVE_SPARE);
    only = getenv(STARVE_ONLY);
    lasts = strcmp(kind, "allocations") == 0;
    by_place = strcmp(kind, "place") == 0;
    victim = strtol(number, NULL, 10);
}

static bool is_new_place(void *const *frames, int depth)
{
    static _Atomic uintptr_t seen[PLACE_SLOTS];
    uintptr_t place = 0;

    for (int i = 0; i < depth && i < TELLING_FRAMES; i++)
        place = place * 1000003 + (uintptr_t)frames[i];
    for (size_t slot = place % PLACE_SLOTS;; slot = (slot + 1) % PLACE_SLOTS) {
        uintptr_t found = 0;

        if (atomic_compare_exchange_strong(&seen[slot], &found, place) || found == place)
            return !found;
    }
}

static bool is_in(void *frame, const char *library)
{
    struct dl_find_object object;

    return _dl_find_object(frame, &object) == 0 &&
           strstr(basename(object.dlfo_link_map->l_name), library);
}

static bool is_spared(void *const *frames, int depth)
{
    int caller = 1;

    while (only && caller < depth - 1 && is_in(frames[caller], "libc.so"))
        caller++;
    if (only && !is_in(frames[caller], only))
        return true;
    for (int i = 0; spared && i < depth; i++)
        if (is_in(frames[i], spared))
            return true;
    return false;
}

/* A link needs no descriptor. It holds the stack, as addr2line takes it. */
static void leave_mark(void *const *frames, int depth)
{
    char text[MARK_SIZE] = "";
    Dl_info object;

    for (int i = 0; i < depth && i < 2 * TELLING_FRAMES; i++)
        if (dladdr(frames[i], &object))
            snprintf(text + strlen(text), sizeof text - strlen(text), " %s+%#tx",
                     basename(object.dli_fname), (char *)frames[i] - (char *)object.dli_fbase - 1);
    if (mark_path && symlink(text, mark_path) != 0 && errno != EEXIST)
        abort();
}

__attribute__((always_inline)) static inline bool must_fail(void)
{
    void *frames[STACK_DEPTH];

    if (!victim || is_inside)
        return false;
    is_inside = true;

    const int depth = backtrace(frames, STACK_DEPTH);
    const bool counts = !is_spared(frames, depth) && (!by_place || is_new_place(frames, depth));
    const long number = counts ? ++*requests : 0;
    if (number == victim)
        leave_mark(frames + 1, depth - 1);
    is_inside = false;
    if (number != victim && (!lasts || number < victim))
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return must_fail() ? NULL : next_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return must_fail() ? NULL : next_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return size && must_fail() ? NULL : next_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return must_fail() ? NULL : next_memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    return (*memptr = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    return must_fail() ? MAP_FAILED : (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

/* librdmacm's first call crashes, deadlocks or forgets AF_IB for good if an allocation fails. */
struct rdma_event_channel *rdma_create_event_channel(void)
{
    struct rdma_event_channel *(*next)(void) = dlsym(RTLD_NEXT, "rdma_create_event_channel");
    const bool was_inside = is_inside;

    is_inside = true;

    struct rdma_event_channel *channel = next();
    is_inside = was_inside;
    return channel;
}

/* For its stack, which the C library maps without passing through here. */
int pthread_create(pthread_t *restrict newthread, const pthread_attr_t *restrict attr,
                   void *(*start_routine)(void *), void *restrict arg)
{
    int (*next)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) =
        dlsym(RTLD_NEXT, "pthread_create");

    return must_fail() ? EAGAIN : next(newthread, attr, start_routine, arg);
}
