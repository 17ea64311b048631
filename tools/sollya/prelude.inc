/* Procedures for every script. A format is a number of significant bits: F32, F64 or fewer. */
prec = 200!;
display = hexadecimal!;
roundingwarnings = off!;
F32 = 24;
F64 = 53;
/* Where an interval would start at a zero of the function. */
tiny = 2^-40;
/* The errors of the fits since the last definition, for its comment. */
fitErrors = "";

/* [|first, first + step, ...|], with `count` members. */
procedure sequence(first, step, count) {
    var items, i;
    items = [||];
    for i from 0 to count - 1 do items = items :. (first + step * i);
    return items;
};

/* The coefficients c that bring fixedPart + sum of c[i] x^exponents[i] closest to f. `measure` is
   relative or absolute. */
procedure fitBy(measure, f, fixedPart, exponents, domain, format) {
    var p, items, i, worst;
    p = fpminimax(f, exponents, sequence(format, 0, length(exponents)), domain, floating, measure, fixedPart);
    if measure == relative then worst = dirtyinfnorm(p / f - 1, domain)
    else worst = dirtyinfnorm(p - f, domain);
    display = decimal!;
    fitErrors = fitErrors @ " With " @ format @ " bits, the " @ measure @ " error is 2^" @
                (ceil(10 * log2(worst)) / 10) @ ".";
    display = hexadecimal!;
    items = [||];
    for i in exponents do items = items :. coeff(p - fixedPart, i);
    return items;
};

procedure fit(f, fixedPart, exponents, domain, format) {
    return fitBy(relative, f, fixedPart, exponents, domain, format);
};

/* Parts that add up to the value, one for each of the formats. */
procedure split(value, formats) {
    var items, format, part;
    items = [||];
    for format in formats do {
        part = round(value, format, RN);
        items = items :. part;
        value = value - part;
    };
    return items;
};

procedure writeMember(member, prefix, cType, items) {
    var i;
    if length(items) > 0 then {
        display = decimal!;
        write(".", member, " = {", prefix, length(items), ", (const ", cType, "[]){");
        display = hexadecimal!;
        for i from 0 to length(items) - 1 do {
            if i > 0 then write(", ");
            write(items[i]);
        };
        write("}},\n");
    };
};

procedure writeHead(cType, name, comment) {
    write("\n/* ", comment, fitErrors, " */\nstatic const ", cType, " ", name, " = {\n");
    fitErrors = "";
};

/* The definitions of src/ops/math.h. A width that is not used has the list [||]. */
procedure defineNumbers(name, comment, list32, list64) {
    writeHead("Numbers", name, comment);
    writeMember("f32", "", "double", list32);
    writeMember("f64", "", "double", list64);
    write("};\n");
};

procedure defineTables(name, comment, list32, list64) {
    writeHead("Tables", name, comment);
    writeMember("f32", "IR_F32, ", "float", list32);
    writeMember("f64", "IR_F64, ", "double", list64);
    write("};\n");
};

/* A constant in `count` parts of full precision. */
procedure defineConstant(name, comment, value, count) {
    defineNumbers(name, comment, split(value, sequence(F32, 0, count)),
                  split(value, sequence(F64, 0, count)));
};

