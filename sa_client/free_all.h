#ifndef SA_CLIENT_FREE_ALL_H
#define SA_CLIENT_FREE_ALL_H

#include "libmadrmpp/hash.h"

/* Empties a table whose items came from malloc. */
#define HASH_FREE_ALL(head)                                                                        \
    do {                                                                                           \
        __typeof__(head) item_ = (head), next_;                                                    \
        HASH_CLEAR(hh, head);                                                                      \
        for (; item_; item_ = next_) {                                                             \
            next_ = item_->hh.next;                                                                \
            free(item_);                                                                           \
        }                                                                                          \
    } while (0)

#endif
