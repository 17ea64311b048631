/* Every x86-64 encoding that the JIT can emit, read back by objdump. */
#include "support/listing.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "cpu/jit/x86/encode.h"

static const char *const mnemonics[X86_OPCODE_END] = {
#define OPCODE(NAME, name, ...) [X86_##NAME] = (name),
#include "cpu/jit/x86/opcodes.inc"
};

static const char *const generals[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                       "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

static void begin(Listing *listing) {
#if !defined(__x86_64__)
    skip(); /* objdump reads its own machine's code */
#endif
    listing_begin(listing, "objdump -m i386:x86-64 -M intel");
}

static void add_code(Listing *listing, const uint8_t *end) {
    text_append(&listing->code, listing->bytes, (size_t)(end - listing->bytes));
}

/* ---- Operands ---- */

/* Displacements gather around the ends of what one byte can say, scaled or not. */
static Operand any_memory(Listing *listing) {
    static const int counts[] = {0, 1, -1, 127, 128, -128, -129, 100000};
    int displacement = counts[below(listing, COUNT_OF(counts))] * (1 << below(listing, 7));
    General base = (General)below(listing, 16);
    int index = below(listing, 16);
    return index == RSP || below(listing, 3) == 0
               ? x86_memory(base, displacement)
               : x86_indexed(base, index, 1 << below(listing, 4), displacement);
}

static char vector_letter(int bytes) {
    return "xxyz"[bytes / 16 - bytes / 64];
}

/* `index_width` is that of a gather's vector of indices, or 0. */
static void print_memory(Text *text, Operand memory, int bytes, int index_width) {
    static const char *const sizes[] = {"BYTE",    "WORD",    "DWORD",  "QWORD",
                                        "XMMWORD", "YMMWORD", "ZMMWORD"};
    if (bytes)
        text_print(text, "%s PTR ", sizes[__builtin_ctz((unsigned)bytes)]);
    text_print(text, "[%s", generals[memory.base]);
    if (index_width)
        text_print(text, "+%cmm%d*%d", vector_letter(index_width), memory.index, memory.scale);
    else if (memory.scale)
        text_print(text, "+%s*%d", generals[memory.index], memory.scale);
    text_print(text, "%c0x%x]", memory.displacement < 0 ? '-' : '+', abs(memory.displacement));
}

static void print_register(Text *text, OperandKind kind, int width, int number) {
    if (kind == OPERAND_K)
        text_print(text, "k%d", number);
    else if (kind == OPERAND_GENERAL)
        text_print(text, "%s", generals[number]);
    else if (kind == OPERAND_GENERAL32)
        text_print(text, number < 8 ? "e%s" : "%sd", generals[number] + (number < 8));
    else
        text_print(text, "%cmm%d", vector_letter(x86_kind_bytes(kind, width)), number);
}

static int any_register(Listing *listing, OperandKind kind, bool evex) {
    return below(listing, kind == OPERAND_K ? 8 : evex && kind < OPERAND_K ? 32 : 16);
}

/* ---- Vector instructions ---- */

static Fields any_fields(Listing *listing, const OpcodeInfo *info, int width, bool evex) {
    Fields fields = {.width = width};
    fields.reg = any_register(listing, info->reg, evex);
    fields.vvvv = any_register(listing, info->vvvv, evex);
    fields.rm = x86_register(any_register(listing, info->rm, evex));
    /* Smaller numbers make objdump name a comparison's predicate in its mnemonic. */
    fields.immediate =
        info->flags & FOURTH_REGISTER ? below(listing, 16) : 32 + below(listing, 224);
    if (info->flags & MEMORY_ONLY || (!(info->flags & REGISTER_ONLY) && below(listing, 2)))
        fields.rm = any_memory(listing);
    if (evex && info->element) {
        fields.mask = below(listing, 8);
        fields.zeroing = fields.mask && info->reg != OPERAND_K &&
                         !(info->flags & (REVERSED | GATHERS)) && below(listing, 2);
        fields.broadcast = fields.rm.is_memory && info->flags & BROADCASTS && below(listing, 2);
    }
    if (info->flags & GATHERS) {
        fields.rm.scale = (uint8_t)x86_kind_bytes(info->rm, width);
        fields.rm.index = (uint8_t)(fields.reg ^ (1 + below(listing, evex ? 31 : 15)));
        fields.vvvv = fields.reg ^ (fields.rm.index == (fields.reg ^ 1) ? 2 : 1);
        fields.mask = evex ? 1 + below(listing, 7) : 0;
    }
    return fields;
}

static void print_field(Text *text, const OpcodeInfo *info, const Fields *fields, char field) {
    if (field == 'r')
        print_register(text, info->reg, fields->width, fields->reg);
    else if (field == 'v')
        print_register(text, info->vvvv, fields->width, fields->vvvv);
    else if (!fields->rm.is_memory)
        print_register(text, info->rm, fields->width, fields->rm.base);
    else
        print_memory(text, fields->rm,
                     fields->broadcast ? info->element : x86_kind_bytes(info->rm, fields->width),
                     info->flags & GATHERS ? fields->width : 0);
}

static void add_vector_instruction(Listing *listing, Opcode opcode, int width, bool evex) {
    const OpcodeInfo *info = &x86_opcodes[opcode];
    Fields fields = any_fields(listing, info, width, evex);
    add_code(listing, x86_encode(listing->bytes, opcode, &fields));

    bool tests = opcode >= X86_KORTESTB && opcode <= X86_KORTESTQ;
    const char *order = info->flags & REVERSED && !tests              ? "mr"
                        : info->reg == OPERAND_NONE                   ? "vm"
                        : info->vvvv == OPERAND_NONE                  ? "rm"
                        : info->flags & GATHERS || opcode == X86_BZHI ? "rmv"
                                                                      : "rvm";
    Text *text = &listing->expected;
    text_print(text, "%s", mnemonics[opcode]);
    for (int i = 0; order[i]; i++) {
        text_print(text, i ? "," : " ");
        print_field(text, info, &fields, order[i]);
        if (i == 0 && fields.mask)
            text_print(text, "{k%d}%s", fields.mask, fields.zeroing ? "{z}" : "");
    }
    if (info->flags & FOURTH_REGISTER)
        text_print(text, ",%cmm%d", vector_letter(width), fields.immediate);
    if (info->flags & IMMEDIATE)
        text_print(text, ",0x%x", fields.immediate);
    text_print(text, "\n");
}

static void vector_instructions(void **state) {
    (void)state;
    Listing listing;
    begin(&listing);
    for (int opcode = MACHINE_FIRST_OPCODE; opcode < X86_OPCODE_END; opcode++) {
        const OpcodeInfo *info = &x86_opcodes[opcode];
        for (int width = 16; width <= 64; width *= 2) {
            for (int i = 0; i < 40 && !(info->flags & NOT_16 * (width / 16)); i++) {
                if (info->encodings & VEX && width < 64)
                    add_vector_instruction(&listing, (Opcode)opcode, width, false);
                if (info->encodings & EVEX)
                    add_vector_instruction(&listing, (Opcode)opcode, width, true);
            }
        }
    }
    compare_with_objdump(&listing);
}

/* ---- Scalar instructions ---- */

static void add_register_forms(Listing *listing, General reg) {
    static const struct {
        const char *name;
        Scalar scalar;
    } forms[] = {{"add", SCALAR_ADD_TO}, {"mov", SCALAR_MOV_TO}, {"add", SCALAR_ADD},
                 {"sub", SCALAR_SUB},    {"xor", SCALAR_XOR},    {"mov", SCALAR_MOV},
                 {"lea", SCALAR_LEA}};
    for (int i = 0; i < COUNT_OF(forms); i++) {
        Scalar scalar = forms[i].scalar;
        Operand rm = scalar == SCALAR_LEA || below(listing, 3) ? any_memory(listing)
                                                               : x86_register(below(listing, 16));
        add_code(listing, x86_encode_scalar(listing->bytes, scalar, reg, rm));
        Text other = {.arena = &listing->arena};
        if (rm.is_memory)
            print_memory(&other, rm, scalar == SCALAR_LEA ? 0 : 8, 0);
        else
            text_print(&other, "%s", generals[rm.base]);
        bool reversed = scalar == SCALAR_ADD_TO || scalar == SCALAR_MOV_TO;
        text_print(&listing->expected, "%s %s,%s\n", forms[i].name,
                   reversed ? other.bytes : generals[reg], reversed ? generals[reg] : other.bytes);
    }
}

static void add_immediate_forms(Listing *listing, General reg) {
    static const struct {
        const char *name;
        ScalarImmediate scalar;
    } forms[] = {{"add", IMMEDIATE_ADD}, {"and", IMMEDIATE_AND},  {"sub", IMMEDIATE_SUB},
                 {"cmp", IMMEDIATE_CMP}, {"shl", IMMEDIATE_SHL},  {"shr", IMMEDIATE_SHR},
                 {"mov", IMMEDIATE_MOV}, {"test", IMMEDIATE_TEST}};
    for (int i = 0; i < COUNT_OF(forms); i++) {
        bool shifts = forms[i].name[1] == 'h';
        int32_t immediate = shifts ? below(listing, 64) : any_memory(listing).displacement;
        add_code(listing, x86_encode_immediate(listing->bytes, forms[i].scalar, reg, immediate));
        text_print(&listing->expected, "%s %s,0x%llx\n", forms[i].name, generals[reg],
                   (unsigned long long)immediate);
    }
    uint64_t bits = bit(below(listing, 64));
    bits = below(listing, 2) ? -bits : bits - (uint64_t)below(listing, 2);
    add_code(listing, x86_encode_constant(listing->bytes, reg, bits));
    text_print(&listing->expected, "%s %s,0x%llx\n",
               (int64_t)bits == (int32_t)bits ? "mov" : "movabs", generals[reg],
               (unsigned long long)bits);
}

static void add_relative_forms(Listing *listing, General reg) {
    static const struct {
        const char *name;
        Jump jump;
    } forms[] = {{"je", JUMP_IF_ZERO},
                 {"jne", JUMP_IF_NOT_ZERO},
                 {"jl", JUMP_IF_LESS},
                 {"jge", JUMP_IF_NOT_LESS},
                 {"jmp", JUMP_ALWAYS}};
    for (int i = 0; i < COUNT_OF(forms); i++) {
        int target = below(listing, 1 << 16);
        uint8_t *end = x86_encode_jump(listing->bytes, forms[i].jump);
        x86_patch(end, target - (int64_t)listing->code.length - (end - listing->bytes));
        add_code(listing, end);
        text_print(&listing->expected, "%s 0x%x\n", forms[i].name, target);
    }
    uint8_t *end = x86_encode_code_address(listing->bytes, reg);
    x86_patch(end, 0x1234);
    add_code(listing, end);
    text_print(&listing->expected, "lea %s,[rip+0x1234]\n", generals[reg]);
}

static void scalar_instructions(void **state) {
    (void)state;
    Listing listing;
    begin(&listing);
    for (int i = 0; i < 320; i++) {
        General reg = (General)(i % 16);
        add_register_forms(&listing, reg);
        add_immediate_forms(&listing, reg);
        add_relative_forms(&listing, reg);
        add_code(&listing,
                 x86_encode_stack(x86_encode_stack(listing.bytes, reg, true), reg, false));
        text_print(&listing.expected, "push %s\npop %s\nprefetcht0 ", generals[reg], generals[reg]);
        Operand memory = any_memory(&listing);
        add_code(&listing, x86_encode_prefetch(listing.bytes, memory));
        print_memory(&listing.expected, memory, 1, 0);
        text_print(&listing.expected, "\n");
    }
    add_code(&listing, x86_encode_exit(x86_encode_entry(listing.bytes)));
    text_print(&listing.expected, "endbr64\nvzeroupper\nret\n");
    for (int bytes = 0; bytes <= 9; bytes++) {
        assert_int_equal(x86_encode_padding(listing.bytes, bytes) - listing.bytes, bytes);
        add_code(&listing, listing.bytes + bytes);
    }
    text_print(&listing.expected,
               "nop\nxchg ax,ax\nnop DWORD PTR [rax]\nnop DWORD PTR [rax]\n"
               "nop DWORD PTR [rax+rax*1]\nnop WORD PTR [rax+rax*1]\nnop DWORD PTR [rax]\n"
               "nop DWORD PTR [rax+rax*1]\nnop DWORD PTR [rax+rax*1]\nnop\n");
    compare_with_objdump(&listing);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_instructions),
        cmocka_unit_test(scalar_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
