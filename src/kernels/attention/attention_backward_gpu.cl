/* A work-group takes its tiles of keys, one after another, through the queries. It has the keys'
 * and values' gradients in registers, and adds to a part of the queries' that is its own. */

KERNEL void NAME(PARAMETERS) {
  local float4 shared[SHARED_QUADS];
  local int ballot;
  const int share = DIVIDE(get_group_id(0), BANDS), batch = DIVIDE(share, SPLITS);
  const int column = (get_group_id(0) - share * BANDS) * RUNS * TILE;
  const int split = share - batch * SPLITS;
  uint item = get_local_id(0);
  if (get_local_id(0) == 0) ballot = 0;
#if FOR_QUERY
#define OWN_PART(query) PART_AT(share, query + OWN_ROW(r), column / 4 + OWN_QUAD + run * ACROSS)
  for (int query = 0; FIRST_ROUND == 0 && query < QUERIES; query += TILE) {
    EACH_RUN(EACH_ROW(*OWN_PART(query) = 0))
  }
#endif

  const bool needs_all = has_spoilt(ARGUMENTS, batch);
  int votes = 0, round = FIRST_ROUND, diagonal = tile_of_round(ARGUMENTS, split, round);
  do {
    const int key = diagonal * TILE;
    float4 for_keys[RUNS][ITEM_ROWS], for_values[RUNS][ITEM_ROWS];
    EACH_RUN(EACH_ROW(for_keys[run][r] = for_values[run][r] = 0))
    int turn = 0;
    do {
      item = item_in(ARGUMENTS, turn);
      const int query = tile_of_turn(diagonal, turn, QUERY_TILES);
      const int2 corner = (int2)(query, key);
      /* The scores wait in the block, and become the weights there. */
      float4 pulls[ITEM_ROWS];
      multiply_lines(ARGUMENTS, item, pulls, shared, QUERY, KEY, batch, corner, DEPTH);
      EACH_ROW(OWN_IN_BLOCK(r) = pulls[r])
#if HAS_PULLS
      multiply_lines(ARGUMENTS, item, pulls, shared, OUTPUT_GRADIENT, VALUE, batch, corner,
                     VALUE_DEPTH);
#endif
      item = item_in(ARGUMENTS, turn + 1);
      ROW_BY_ROW {
        const int row = query + OWN_ROW(r), own_key = key + 4 * OWN_QUAD;
        float4 weights = OWN_IN_BLOCK(r), slopes = pulls[0];
#if HAS_KEPT
        if (column == 0) store_kept(ARGUMENTS, batch, row, own_key, PRODUCTS(weights, slopes));
#endif
        differentiate(ARGUMENTS, batch, row, own_key, &weights, &slopes);
        OWN_IN_BLOCK(r) = weights;
        MOVE_LAST(pulls, slopes)
      }
#if FOR_VALUE
      EACH_RUN(multiply_block(ARGUMENTS, item, COLUMNS, for_values[run], shared, OUTPUT_FACTOR,
                              batch, (int2)(query, column + run * TILE), QUERIES))
      barrier(CLK_LOCAL_MEM_FENCE);
#endif
      EACH_ROW(OWN_IN_BLOCK(r) = pulls[r])
#if FOR_KEY
      EACH_RUN(multiply_block(ARGUMENTS, item, COLUMNS, for_keys[run], shared, QUERY_FACTOR, batch,
                              (int2)(query, column + run * TILE), QUERIES))
#endif
#if FOR_QUERY
      item = item_in(ARGUMENTS, turn + 2);
      EACH_RUN(EACH_ROW(pulls[r] = 0);
               multiply_block(ARGUMENTS, item, ROWS, pulls, shared, KEY_FACTOR, batch,
                              (int2)(key, column + run * TILE), KEYS);
               EACH_ROW(*OWN_PART(query) += pulls[r]))
#endif
      NEXT_TURN(QUERY_TILES, needs_all,
                counts(ARGUMENTS, batch, next + OWN_ROW(r), key + 4 * OWN_QUAD))
    } while (turn < QUERY_TILES);

    item = item_in(ARGUMENTS, round);
#if FOR_KEY
    EACH_RUN(EACH_ROW(store_key_gradient(ARGUMENTS, batch, key + OWN_ROW(r),
                                         column + 4 * OWN_QUAD + run * TILE, for_keys[run][r])))
#endif
#if FOR_VALUE
    EACH_RUN(EACH_ROW(store_value_gradient(ARGUMENTS, batch, key + OWN_ROW(r),
                                           column + 4 * OWN_QUAD + run * TILE, for_values[run][r])))
#endif
    diagonal = tile_of_round(ARGUMENTS, split, ++round);
  } while (diagonal < KEY_TILES && round < END_ROUND);
}
