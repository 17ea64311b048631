/* Checking an encoder against objdump. */
#ifndef LW_TESTS_LISTING_H
#define LW_TESTS_LISTING_H

#include "support/testing.h"

#include "base/text.h"

/* Machine code, and a line for each instruction as objdump should print it. */
typedef struct Listing {
    const char *objdump; /* the command, with the options for a machine */
    Arena arena;
    Text code, expected;
    Random random;
    uint8_t bytes[64];
} Listing;

static inline int below(Listing *listing, int limit) {
    return (int)random_between(&listing->random, 0, limit - 1);
}

void listing_begin(Listing *listing, const char *objdump);
/* Fails unless every line is as expected, and frees the listing. */
void compare_with_objdump(Listing *listing);

#endif
