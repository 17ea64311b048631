/* Permutations, for any instruction set. The file that includes this defines PERMUTE_TARGET, and
 * permute_cell, which is inlined for each number of loads so that the window stays in registers. */

ALWAYS_INLINE PERMUTE_TARGET void walk_permutations(Walk walk, int load_count) {
    const Permutation permutation = walk.packer->permutation;
    do
        permute_cell(&permutation, walk.to, walk.from, load_count);
    while (walk_next(&walk, false));
}

static PERMUTE_TARGET void copy_permutations(const Packer *packer, char *to, const char *from) {
    int64_t moves[LW_MAX_RANK];
    Walk walk = walk_start(packer, to, from, moves);
    int load_count = packer->permutation.counts[FROM];
    if (load_count == 1)
        walk_permutations(walk, 1);
    else if (load_count == 2)
        walk_permutations(walk, 2);
    else if (load_count == 3)
        walk_permutations(walk, 3);
    else if (load_count == 4)
        walk_permutations(walk, 4);
    else if (load_count == 6)
        walk_permutations(walk, 6);
    else if (load_count == 8)
        walk_permutations(walk, 8);
    else if (load_count == 12)
        walk_permutations(walk, 12);
    else
        walk_permutations(walk, MOST_SPOTS);
}
