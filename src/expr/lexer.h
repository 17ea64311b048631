/* The tokens of the text grammar, which are Python's. */
#ifndef LW_EXPR_LEXER_H
#define LW_EXPR_LEXER_H

#include "expr/expr.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_SEPARATOR, /* a semicolon, or a new line outside brackets */
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING, /* without its quotes */
    TOKEN_SYMBOL
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *start;
    int length;
    Position position;
    Literal number;
} Token;

/* A copy of a lexer can look ahead without disturbing it. */
typedef struct Lexer {
    Token token; /* the current one */
    Arena *arena;
    const char *next;
    Position position;
    int brackets;
} Lexer;

void lexer_start(Lexer *lexer, const char *text, Arena *scratch);
void lexer_advance(Lexer *lexer);
/* Whether the token is this symbol or name. */
bool token_is(const Token *token, const char *spelling);
/* Advances past the token if it is. */
bool lexer_accept(Lexer *lexer, const char *spelling);
/* Raises "expected ..., found ...". */
_Noreturn void lexer_expected(const Lexer *lexer, const char *what);

#endif
