/* A harness is one function of libFuzzer's bytes. A parser's harness reads them as its input. A
 * state machine's reads them as a script: our own engines make the packets, and the script chooses
 * the calls and how each packet is lost, repeated or damaged. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>

#include "tests/unit/suite.h"

struct input {
    const uint8_t *at;
    size_t left;
};

/* Each harness defines this. A failed ck_assert is a finding. */
void fuzz(struct input *input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Both give zeros once the input has run out. */
uint64_t draw(struct input *input, size_t bytes);
void draw_bytes(struct input *input, void *bytes, size_t size);

/* Replaces a run of up to 8 of these bytes. */
void damage(struct input *input, void *bytes, size_t size);

#endif
