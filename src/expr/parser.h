/* The text grammar, which docs/grammar.md describes. */
#ifndef LW_EXPR_PARSER_H
#define LW_EXPR_PARSER_H

#include "base/map.h"
#include "expr/lexer.h"

/* Adds the statements to an expression whose operands are the bound names. Raises. */
void parse_text(Expr *expr, const char *text, Arena *scratch);

/* The rest is shared by the parser's own files. */

typedef struct Parser {
    Lexer lexer;
    Expr *expr;
    Map variables; /* a name to the lw_node that it stands for now */
    Map labels;    /* a label's spelling to its number */
    int32_t left_labels[LW_MAX_RANK];
    int left_label_count;
    bool statement_has_labels;
    int depth;
} Parser;

lw_node parse_expression(Parser *parser);
/* From the opening bracket on. */
lw_node parse_call(Parser *parser, const Token *name);
void parser_expect(Parser *parser, const char *symbol);

#endif
