/* Every AArch64 encoding that the JIT can emit, read back by objdump. */
#include "support/listing.h"

#include <string.h>

#include "base/numbers.h"
#include "cpu/jit/aarch64/encode.h"

static const struct {
    NeonForm form;
    int sizes;
    const char *assembly;
} opcodes[NEON_OPCODE_END] = {
#define OPCODE(NAME, bits, form, sizes, assembly)                                                  \
    [NEON_##NAME] = {FORM_##form, (sizes), (assembly)},
#include "cpu/jit/aarch64/opcodes.inc"
};

static void begin(Listing *listing) {
    listing_begin(listing, "aarch64-linux-gnu-objdump -m aarch64 -M no-aliases");
}

#define EXPECT(listing, word, ...)                                                                 \
    (text_append(&(listing)->code, &(Word){word}, sizeof(Word)),                                   \
     text_print(&(listing)->expected, __VA_ARGS__), text_print(&(listing)->expected, "\n"))

/* ---- Vector instructions ---- */

static int any_immediate(Listing *listing, NeonForm form, int size) {
    return form == FORM_LEFT    ? below(listing, 8 * size)
           : form == FORM_RIGHT ? 1 + below(listing, 8 * size)
                                : below(listing, 16 / size);
}

static void print_placeholder(Text *text, char letter, NeonFields fields) {
    static const char elements[] = "bhsd";
    int order = log2_of(fields.size);
    if (letter == 'E')
        text_print(text, "%c", elements[order]);
    else if (letter == 'T' || letter == 'H')
        text_print(text, "%d%c", (letter == 'T' ? 16 : 8) / fields.size, elements[order]);
    else if (letter == 'W')
        text_print(text, "%d%c", 8 / fields.size, elements[order + 1]);
    else if (letter == 'D' || letter == 'N' || letter == 'M')
        text_print(text, "%d", letter == 'D' ? fields.d : letter == 'N' ? fields.n : fields.m);
    else if (letter == 'I')
        text_print(text, "%d", fields.immediate);
    else
        text_print(text, "%c", letter);
}

static int any_register(Listing *listing, const char *assembly, char letter) {
    const char *place = strchr(assembly, letter);
    return place ? below(listing, place[-1] == 'v' ? 32 : 31) : 0;
}

static void add_vector_instruction(Listing *listing, NeonOpcode opcode, int size) {
    const char *assembly = opcodes[opcode].assembly;
    NeonFields fields = {.size = size};
    fields.d = any_register(listing, assembly, 'D');
    fields.n = any_register(listing, assembly, 'N');
    fields.m = any_register(listing, assembly, 'M');
    if (strchr(assembly, 'I'))
        fields.immediate = any_immediate(listing, opcodes[opcode].form, size);
    Text line = {.arena = &listing->arena};
    for (; *assembly; assembly++)
        print_placeholder(&line, *assembly, fields);
    EXPECT(listing, a64_vector(opcode, fields), "%s", line.bytes);
}

static void vector_instructions(void **state) {
    (void)state;
    Listing listing;
    begin(&listing);
    for (int opcode = MACHINE_FIRST_OPCODE; opcode < NEON_OPCODE_END; opcode++) {
        for (int size = 1; size <= 8; size *= 2) {
            for (int i = 0; i < 100 && opcodes[opcode].sizes & size; i++)
                add_vector_instruction(&listing, (NeonOpcode)opcode, size);
        }
    }
    compare_with_objdump(&listing);
}

/* ---- Memory ---- */

static const char *general(Listing *listing, int number, const char *name_of_31) {
    Text text = {.arena = &listing->arena};
    text_print(&text, "x%d", number);
    return number == 31 ? name_of_31 : text.bytes;
}

static const char *address(Listing *listing, int base, int32_t offset) {
    Text text = {.arena = &listing->arena};
    text_print(&text, "[%s", general(listing, base, "sp"));
    if (offset)
        text_print(&text, ", #%d", offset);
    text_print(&text, "]");
    return text.bytes;
}

static int bytes_of(Unit unit) {
    return unit == UNIT_X ? 8 : 1 << unit;
}

static void add_pair(Listing *listing, Transfer low) {
    Transfer high = low;
    high.reg = below(listing, 31);
    high.offset += bytes_of(low.unit);
    bool streaming = below(listing, 2);
    bool rises = below(listing, 2);
    Transfer first = rises ? low : high;
    Transfer second = rises ? high : low;
    bool clashes = low.reg == high.reg || (low.unit == UNIT_X && first.reg == first.base);
    Word pair = a64_pair(a64_transfer(first), second, streaming);
    if (low.unit < UNIT_S || low.offset >= 64 * bytes_of(low.unit) || (low.loads && clashes)) {
        assert_int_equal(pair, 0);
        return;
    }
    char letter = "bhsdqx"[low.unit];
    EXPECT(listing, pair, "%s %c%d, %c%d, %s",
           low.loads   ? "ldp"
           : streaming ? "stnp"
                       : "stp",
           letter, low.reg, letter, high.reg, address(listing, low.base, low.offset));

    Transfer strangers[] = {first, first, first, first};
    strangers[0].base ^= 1;
    strangers[1].loads ^= true;
    strangers[2].offset = second.offset;
    strangers[3].unit = first.unit == UNIT_D ? UNIT_X : UNIT_D;
    for (int i = 0; i < COUNT_OF(strangers); i++)
        assert_int_equal(a64_pair(a64_transfer(strangers[i]), second, streaming), 0);
}

static void memory_instructions(void **state) {
    (void)state;
    Listing listing;
    begin(&listing);
    for (int i = 0; i < 6000; i++) {
        static const int places[] = {0, 1, 2, 31, 62, 63, 64, 2048, 4094, 4095};
        int place = places[below(&listing, COUNT_OF(places))];
        Transfer transfer = {(Unit)(i % 6), i / 6 % 2, below(&listing, 31), i / 12 % 32,
                             place * bytes_of((Unit)(i % 6))};
        assert_true(a64_reaches(transfer.unit, transfer.offset));
        EXPECT(&listing, a64_transfer(transfer), "%s %c%d, %s", transfer.loads ? "ldr" : "str",
               "bhsdqx"[transfer.unit], transfer.reg,
               address(&listing, transfer.base, transfer.offset));
        EXPECT(&listing, a64_prefetch(transfer.base, 8 * place), "prfm pldl1keep, %s",
               address(&listing, transfer.base, 8 * place));
        if (place < 4095)
            add_pair(&listing, transfer);
    }
    assert_false(a64_reaches(UNIT_Q, 65536) || a64_reaches(UNIT_Q, 8) || a64_reaches(UNIT_B, -1));
    compare_with_objdump(&listing);
}

/* ---- Scalar instructions ---- */

static const struct {
    A64Condition condition;
    const char *name;
} conditions[] = {{A64_EQ, "eq"}, {A64_NE, "ne"}, {A64_GE, "ge"}, {A64_LT, "lt"}};

static void add_arithmetic(Listing *listing, Arithmetic op, const char *name) {
    int d = below(listing, 32);
    int n = below(listing, 32);
    int m = below(listing, 31);
    int shift = 1 + below(listing, 63);
    int immediate = below(listing, A64_IMMEDIATE_LIMIT);
    EXPECT(listing, a64_arithmetic(op, d, n, m, shift), "%s %s, %s, x%d, lsl #%d", name,
           general(listing, d, "xzr"), general(listing, n, "xzr"), m, shift);
    EXPECT(listing, a64_arithmetic_immediate(op, d, n, immediate), "%s %s, %s, #0x%x", name,
           general(listing, d, op == A64_SUBS ? "xzr" : "sp"), general(listing, n, "sp"),
           immediate);
}

static void add_moves(Listing *listing, int d) {
    int n = below(listing, 31);
    int m = below(listing, 32);
    uint16_t bits = (uint16_t)below(listing, 1 << 16);
    int shift = 16 + 16 * below(listing, 3);
    int lowest = below(listing, 64);
    int count = 1 + below(listing, 64 - lowest);
    EXPECT(listing, a64_move_bits(d, bits, 0, false), "movz x%d, #0x%x", d, bits);
    EXPECT(listing, a64_move_bits(d, bits, shift, true), "movk x%d, #0x%x, lsl #%d", d, bits,
           shift);
    EXPECT(listing, a64_bit_field(d, n, lowest, count), "ubfm x%d, x%d, #%d, #%d", d, n, lowest,
           lowest + count - 1);
    for (int i = 0; i < COUNT_OF(conditions); i++)
        EXPECT(listing, a64_choose(conditions[i].condition, d, n, m), "csel x%d, x%d, %s, %s", d, n,
               general(listing, m, "xzr"), conditions[i].name);
}

/* Adds the jump with a distance that is often the furthest it can go, and expects its target. */
static void add_jump(Listing *listing, Word word, int reach) {
    int choice = below(listing, 4);
    int64_t distance = choice == 0   ? -reach
                       : choice == 1 ? reach - 4
                                     : 4 * below(listing, reach / 2) - reach;
    unsigned long long target = listing->code.length + (unsigned long long)distance;
    a64_patch((uint8_t *)(&word + 1), distance - 4);
    EXPECT(listing, word, " 0x%llx", target);
}

static void add_jumps(Listing *listing, int reg) {
    text_print(&listing->expected, "b");
    add_jump(listing, a64_jump(), 1 << 27);
    for (int i = 0; i < COUNT_OF(conditions); i++) {
        text_print(&listing->expected, "b.%s", conditions[i].name);
        add_jump(listing, a64_jump_if(conditions[i].condition), 1 << 20);
    }
    int place = below(listing, 32);
    text_print(&listing->expected, "tbz w%d, #%d,", reg, place);
    add_jump(listing, a64_jump_if_clear(reg, place), 1 << 15);
}

/* The words are patched at the place in a page that they have in the listing. */
static void add_address(Listing *listing, int reg) {
    static _Alignas(4096) Word page[4096 / sizeof(Word) + 1];
    Word *words = page + listing->code.length % 4096 / sizeof(Word);
    int distance = 4 * below(listing, 1 << 25);
    size_t target = listing->code.length + 2 * sizeof(Word) + (size_t)distance;
    words[0] = a64_page_address(reg);
    words[1] = a64_arithmetic_immediate(A64_ADD, reg, reg, 0);
    a64_patch((uint8_t *)(words + 2), distance);
    EXPECT(listing, words[0], "adrp x%d, 0x%zx", reg, target - target % 4096);
    EXPECT(listing, words[1], "add x%d, x%d, #0x%zx", reg, reg, target % 4096);
}

static void scalar_instructions(void **state) {
    (void)state;
    Listing listing;
    begin(&listing);
    for (int i = 0; i < 620; i++) {
        add_arithmetic(&listing, A64_ADD, "add");
        add_arithmetic(&listing, A64_SUB, "sub");
        add_arithmetic(&listing, A64_SUBS, "subs");
        add_moves(&listing, i % 31);
        add_jumps(&listing, i % 31);
        add_address(&listing, i % 31);
    }
    EXPECT(&listing, a64_nop(), "hint #0x0");
    EXPECT(&listing, a64_return(), "ret");
    compare_with_objdump(&listing);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_instructions),
        cmocka_unit_test(memory_instructions),
        cmocka_unit_test(scalar_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
