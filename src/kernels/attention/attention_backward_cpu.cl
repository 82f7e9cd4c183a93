/* An item takes its tiles of keys through the queries, as a GPU's work-group does: see
 * attention_backward_gpu.cl. */
#define WIDEST (VECTORS > VALUE_VECTORS ? VECTORS : VALUE_VECTORS)
#define EACH(count) _Pragma("unroll 1") for (int at = 0; at < (count); at++)

INLINE bool tile_counts(PARAMETERS, lanes *spare, int batch, int query, int key) {
  EACH(TILE * ACROSS) {
    if (counts(ARGUMENTS, batch, query + at / ACROSS, key + at % ACROSS * LANES)) return true;
  }
  return pack(ARGUMENTS, spare, QUERY_FACTOR, batch, query, TILE, VECTORS) ||
         pack(ARGUMENTS, spare, OUTPUT_FACTOR, batch, query, TILE, VALUE_VECTORS);
}

INLINE void run_item(PARAMETERS, int share) {
  const int batch = share / SPLITS, split = share % SPLITS;
  const int2 by_rows = (int2)(TILE, 1), by_columns = (int2)(1, TILE);
  lanes keys[ROOM * ACROSS], values[VALUE_ROOM * ACROSS], key_factors[TILE * VECTORS];
  lanes for_keys[TILE * VECTORS], for_values[TILE * VALUE_VECTORS];
  lanes lines[TILE * WIDEST], scores[TILE * ACROSS], pulls[TILE * ACROSS];
#if FOR_QUERY
  EACH(PART_ROWS * VECTORS) * PART_AT(share, 0, at) = 0;
#endif
  for (int round = 0, diagonal = split; diagonal < KEY_TILES;
       diagonal = tile_of_round(ARGUMENTS, split, ++round)) {
    const int key = diagonal * TILE;
    pack_across(ARGUMENTS, keys, lines, KEY, batch, key, VECTORS);
    pack_across(ARGUMENTS, values, lines, VALUE, batch, key, VALUE_VECTORS);
    const bool needs_all = pack(ARGUMENTS, key_factors, KEY_FACTOR, batch, key, TILE, VECTORS);
    EACH(TILE * VECTORS) for_keys[at] = 0;
    EACH(TILE * VALUE_VECTORS) for_values[at] = 0;

    for (int query = 0; query < QUERIES; query += TILE) {
      if (HAS_MASK && !needs_all && !tile_counts(ARGUMENTS, lines, batch, query, key)) continue;
      const int rows = min(TILE, (QUERIES - query + STRIP - 1) / STRIP * STRIP);
      pack(ARGUMENTS, lines, QUERY, batch, query, rows, VECTORS);
      multiply(scores, false, (float *)lines, (int2)(ROOM, 1), keys, rows, ACROSS, DEPTH);
      pack(ARGUMENTS, lines, OUTPUT_GRADIENT, batch, query, rows, VALUE_VECTORS);
      multiply(pulls, false, (float *)lines, (int2)(VALUE_ROOM, 1), values, rows, ACROSS,
               HAS_PULLS ? VALUE_DEPTH : 0);
      EACH(rows * ACROSS) {
        const int row = query + at / ACROSS, column = key + at % ACROSS * LANES;
#if HAS_KEPT
        store_kept(ARGUMENTS, batch, row, column, PRODUCTS(scores[at], pulls[at]));
#endif
        differentiate(ARGUMENTS, batch, row, column, scores + at, pulls + at);
      }
#if FOR_VALUE
      pack(ARGUMENTS, lines, OUTPUT_FACTOR, batch, query, rows, VALUE_VECTORS);
      multiply(for_values, true, (float *)scores, by_columns, lines, TILE, VALUE_VECTORS, rows);
#endif
#if FOR_KEY
      pack(ARGUMENTS, lines, QUERY_FACTOR, batch, query, rows, VECTORS);
      multiply(for_keys, true, (float *)pulls, by_columns, lines, TILE, VECTORS, rows);
#endif
#if FOR_QUERY
      multiply(lines, false, (float *)pulls, by_rows, key_factors, rows, VECTORS,
               min(TILE, KEYS - key));
      EACH(rows * VECTORS) * PART_AT(share, query, at) += lines[at];
#endif
    }

#if FOR_KEY
    EACH(TILE * VECTORS) {
      store_key_gradient(ARGUMENTS, batch, key + at / VECTORS, at % VECTORS * LANES, for_keys[at]);
    }
#endif
#if FOR_VALUE
    EACH(TILE * VALUE_VECTORS) {
      store_value_gradient(ARGUMENTS, batch, key + at / VALUE_VECTORS, at % VALUE_VECTORS * LANES,
                           for_values[at]);
    }
#endif
  }
}
