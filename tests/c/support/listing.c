#include "support/listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

void listing_begin(Listing *listing, const char *objdump) {
    *listing = (Listing){
        .objdump = objdump, .code.arena = &listing->arena, .expected.arena = &listing->arena};
    arena_init(&listing->arena, NULL, NULL, 0);
}

static void replace(char *line, const char *old, const char *shorter) {
    for (char *at; (at = strstr(line, old));) {
        memmove(at + strlen(shorter), at + strlen(old), strlen(at + strlen(old)) + 1);
        for (size_t i = 0; shorter[i]; i++)
            at[i] = shorter[i];
    }
}

/* Drops comments, and what differs between versions of objdump or follows from the rest. */
static char *normalize(char *line) {
    static const char *const noise[] = {"{evex} ", "{1to2}", "{1to4}", "{1to8}", "{1to16}"};
    static const char *const comments[] = {"# ", "//", "\n"};
    for (int i = 0; i < COUNT_OF(comments); i++) {
        char *comment = strstr(line, comments[i]);
        if (comment)
            *comment = '\0';
    }
    replace(line, "\t", " ");
    for (int i = 0; i < COUNT_OF(noise); i++)
        replace(line, noise[i], "");
    replace(line, "BCST", "PTR");
    replace(line, "+0x0]", "]");
    replace(line, "  ", " ");
    size_t length = strlen(line);
    if (length && line[length - 1] == ' ')
        line[length - 1] = '\0';
    return line;
}

void compare_with_objdump(Listing *listing) {
    char path[] = "/tmp/lanewise-code-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, listing->code.bytes, listing->code.length), listing->code.length);
    close(file);
    Text command = {.arena = &listing->arena};
    text_print(&command, "%s -D -b binary --no-show-raw-insn %s", listing->objdump, path);
    FILE *output = popen(command.bytes, "r"); /* NOLINT(cert-env33-c) */
    assert_non_null(output);
    char *rest = NULL;
    char *expected = strtok_r(listing->expected.bytes, "\n", &rest);
    int mismatches = 0;
    for (char line[256]; fgets(line, sizeof line, output);) {
        char *found = strstr(line, ":\t");
        if (!found)
            continue;
        found = normalize(found + 2);
        if ((!expected || strcmp(found, normalize(expected)) != 0) && mismatches++ < 10)
            print_error("expected %s\n   found %s\n", expected ? expected : "nothing", found);
        expected = strtok_r(NULL, "\n", &rest);
    }
    unlink(path);
    assert_int_equal(pclose(output), 0);
    assert_int_equal(mismatches, 0);
    assert_null(expected);
    arena_free(&listing->arena);
}
