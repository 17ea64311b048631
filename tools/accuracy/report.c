/* Results, on the terminal and in the table that the operator reference is made from. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "accuracy.h"

enum { LINE_SIZE = 320, MAX_ROWS = LW_OP_COUNT * FORMAT_COUNT };

/* With enough digits to read the same numbers back; "-" if no result had any error. */
static void describe_input(const Subject *subject, const Verdict *worst, char text[LINE_SIZE]) {
    int digits = subject->format->bits == 64 ? 17 : subject->format->bits == 32 ? 9 : 5;
    int length = 0;
    snprintf(text, LINE_SIZE, "-");
    for (int i = 0; worst->error > 0 && i < part_count(subject); i++) {
        bool imaginary = i % subject->format->parts == 1;
        length +=
            snprintf(text + length, (size_t)(LINE_SIZE - length), imaginary ? "%s%+.*gj" : "%s%.*g",
                     imaginary || i == 0 ? "" : ", ", digits, worst->input.parts[i]);
    }
}

/* Rounded up, so that the figure is itself a bound. */
static double shown_error(const Tally *tally) {
    return ceil(tally->worst.error * 100) / 100;
}

static void print_number(const char *label, const Subject *subject, Wide number) {
    printf("    %-6s%.20Lg", label, creall(number));
    if (subject->result_format->parts == 2)
        printf("%+.20Lgj", cimagl(number));
    printf("\n");
}

void print_result(const Subject *subject, const Tally *tally) {
    const Verdict *worst = &tally->worst;
    char input[LINE_SIZE];
    describe_input(subject, worst, input);
    printf("%-13s%-11s%6.3g of %-4g%11" PRId64 "  %s\n", subject->reference->name,
           lw_type_name(subject->format->type), shown_error(tally), subject->bound, tally->inputs,
           input);
    if (worst->error > subject->bound) {
        printf("    FAILED: %s\n", worst->fault ? worst->fault : "past the bound");
        print_number("got", subject, worst->got);
        print_number("exact", subject, worst->exact);
    }
    fflush(stdout);
}

static int compare_rows(const void *a, const void *b) {
    return strcmp(a, b);
}

bool record_result(const char *path, const Subject *subject, const Tally *tally) {
    static const char header[] = "operator\ttype\tworst_ulp\tworst_input\tinputs\n";
    static char rows[MAX_ROWS + 1][2 * LINE_SIZE];
    char input[LINE_SIZE];
    describe_input(subject, &tally->worst, input);
    size_t key = (size_t)snprintf(rows[0], LINE_SIZE, "%s\t%s\t", subject->reference->name,
                                  lw_type_name(subject->format->type));
    snprintf(rows[0] + key, sizeof rows[0] - key, "%.2f\t%s\t%" PRId64 "\n", shown_error(tally),
             input, tally->inputs);

    size_t count = 1;
    FILE *file = fopen(path, "r");
    if (file) {
        while (count <= MAX_ROWS && fgets(rows[count], sizeof rows[0], file))
            count += strcmp(rows[count], header) != 0 && strncmp(rows[count], rows[0], key) != 0;
        fclose(file);
    }
    qsort(rows, count, sizeof rows[0], compare_rows);

    file = fopen(path, "w");
    if (!file)
        return false;
    fputs(header, file);
    for (size_t i = 0; i < count; i++)
        fputs(rows[i], file);
    return fclose(file) == 0;
}
