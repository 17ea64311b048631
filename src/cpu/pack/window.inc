/* Permutations, for any instruction set. The file that includes this defines
 *
 *   PERMUTE_TARGET           the function attribute
 *   Table, tables_per_store  what steers a store
 *   load_spot, store_spot    a vector of a cell
 *   pick                     makes a vector to store out of the window of loaded ones */

ALWAYS_INLINE PERMUTE_TARGET void permute_cells(Walk walk, const Spot *loads, int load_count,
                                                const Spot *stores, int store_count,
                                                const Table *tables) {
    const Permutation *permutation = &walk.packer->permutation;
    int64_t from_twin = permutation->twin[FROM], to_twin = permutation->twin[TO];
    do {
        Vector window[MOST_SPOTS];
        UNROLLED_FOR (int i = 0; i < load_count; i++)
            window[i] = load_spot(walk.from, loads[i], from_twin);
        for (int s = 0; s < store_count; s++)
            store_spot(walk.to, stores[s], to_twin,
                       pick(window, load_count, tables + s * tables_per_store(load_count)));
    } while (walk_next(&walk, false));
}

/* Local copies cannot be changed by the stores, so they stay in registers. */
ALWAYS_INLINE PERMUTE_TARGET void permute_small_cells(Walk walk, int load_count, int store_count) {
    const Permutation *permutation = &walk.packer->permutation;
    Spot loads[FEW_SPOTS], stores[FEW_SPOTS];
    Table tables[FEW_SPOTS * FEW_SPOTS];
    UNROLLED_FOR (int i = 0; i < load_count; i++)
        loads[i] = permutation->spots[FROM][i];
    UNROLLED_FOR (int s = 0; s < store_count; s++)
        stores[s] = permutation->spots[TO][s];
    UNROLLED_FOR (int t = 0; t < store_count * tables_per_store(load_count); t++)
        tables[t] = ((const Table *)permutation->tables)[t];
    permute_cells(walk, loads, load_count, stores, store_count, tables);
}

ALWAYS_INLINE PERMUTE_TARGET void walk_permutations(Walk walk, int load_count) {
    const Permutation *permutation = &walk.packer->permutation;
    int store_count = permutation->counts[TO];
    if (load_count > FEW_SPOTS || !is_small_permutation(load_count, store_count))
        permute_cells(walk, permutation->spots[FROM], load_count, permutation->spots[TO],
                      store_count, permutation->tables);
    else if (store_count == 1)
        permute_small_cells(walk, load_count, 1);
    else if (load_count > 1)
        permute_small_cells(walk, load_count, load_count);
    else if (store_count == 2)
        permute_small_cells(walk, 1, 2);
    else if (store_count == 3)
        permute_small_cells(walk, 1, 3);
    else
        permute_small_cells(walk, 1, FEW_SPOTS);
}

static PERMUTE_TARGET void copy_permutations(const Packer *packer, Place *place, int64_t cells) {
    Walk walk = walk_start(packer, place, cells);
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
