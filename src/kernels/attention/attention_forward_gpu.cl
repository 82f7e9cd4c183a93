/* A work-group takes a tile of queries through the keys. Each row's sums are scaled down whenever
 * its largest logit grows, and divided by the softmax's total at the end. If that leaves a NaN or
 * an infinity, a second sweep takes the softmax itself, as the separate ops would. */

#define EXCHANGE_QUADS (ACROSS * TILE / 4)

/* Leaves in each of a row's work-items the largest of their numbers, or the sum. */
INLINE void combine_rows(uint item, local float4 *exchange, const bool adds,
                         float numbers[ITEM_ROWS]) {
#pragma unroll
  for (int r = 0; r < ITEM_ROWS; r += 4) {
    exchange[OWN_QUAD * ACROSS + (OWN_ROW(r) / 4 ^ OWN_QUAD % 8)] =
        (float4)(numbers[r], numbers[r + 1], numbers[r + 2], numbers[r + 3]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int r = 0; r < ITEM_ROWS; r += 4) {
    float4 all = adds ? 0 : -INFINITY;
#pragma unroll 4
    for (uint other = 0; other < ACROSS; other++) {
      const float4 next = exchange[other * ACROSS + (OWN_ROW(r) / 4 ^ other % 8)];
      all = adds ? all + next : fmax(all, next);
    }
    numbers[r] = all.x, numbers[r + 1] = all.y, numbers[r + 2] = all.z, numbers[r + 3] = all.w;
  }
}

KERNEL void NAME(PARAMETERS) {
  local float4 shared[SHARED_QUADS], exchange[EXCHANGE_QUADS];
  local int ballot;
  const int group = DIVIDE(get_group_id(0), BANDS), rank = DIVIDE(group, AT_ONCE);
  const int column = (get_group_id(0) - group * BANDS) * RUNS * TILE;
  const int wave = DIVIDE(rank, QUERY_TILES);
  const int diagonal = (wave + 1) * QUERY_TILES - 1 - rank;
  const int batch = (wave - rank) * AT_ONCE + group, query = diagonal * TILE;
  if (get_local_id(0) == 0) ballot = 0;

  float4 sums[RUNS][ITEM_ROWS];
  float peaks[ITEM_ROWS], totals[ITEM_ROWS];
  EACH_ROW(peaks[r] = -INFINITY; totals[r] = 0)
  const bool needs_all = has_spoilt(ARGUMENTS, batch);
  int votes = 0;
  bool is_exact = false, goes_on;
  do {
    EACH_RUN(EACH_ROW(sums[run][r] = 0))
    int turn = 0;
    do {
      const uint item = item_in(ARGUMENTS, turn);
      const int key = tile_of_turn(diagonal, turn, KEY_TILES), own_key = key + 4 * OWN_QUAD;
      float4 logits[ITEM_ROWS];
      float tops[ITEM_ROWS];
      multiply_lines(ARGUMENTS, item, logits, shared, QUERY, KEY, batch, (int2)(query, key), DEPTH);
      EACH_ROW(tops[r] = peaks[r])
      ROW_BY_ROW {
        const float4 quad = logits_of(ARGUMENTS, batch, query + OWN_ROW(r), own_key, logits[0]);
        const float top = fmax(fmax(fmax(quad.x, quad.y), fmax(quad.z, quad.w)), tops[0]);
        MOVE_LAST(logits, quad)
        MOVE_LAST(tops, top)
      }
      combine_rows(item, exchange, false, tops);
      EACH_ROW(const float shift = is_exact ? peaks[r] : shift_of(tops[r]);
               const float scale = is_exact ? 1 : exp(peaks[r] - shift); peaks[r] = tops[r];
               logits[r] -= shift; totals[r] *= scale; EACH_RUN(sums[run][r] *= scale))
      ROW_BY_ROW {
        float4 powers = exp(logits[0]);
        const float total =
            totals[0] + (is_exact ? 0 : (powers.x + powers.y) + (powers.z + powers.w));
        if (is_exact) powers *= cw_divide(1.0f, total);
        OWN_IN_BLOCK(r) = weights_of(ARGUMENTS, batch, query + OWN_ROW(r), own_key, powers);
        MOVE_LAST(logits, powers)
        MOVE_LAST(totals, total)
      }
      EACH_RUN(multiply_block(ARGUMENTS, item, ROWS, sums[run], shared, VALUE, batch,
                              (int2)(key, column + run * TILE), KEYS))
      float lowest = INFINITY;
      EACH_ROW(lowest = fmin(lowest, peaks[r]))
      NEXT_TURN(KEY_TILES, needs_all | is_exact,
                counts(ARGUMENTS, batch, query + OWN_ROW(r), next + 4 * OWN_QUAD, lowest))
    } while (turn < KEY_TILES);

    float all[ITEM_ROWS];
    float4 everything = 0;
    EACH_ROW(all[r] = totals[r])
    combine_rows(item_in(ARGUMENTS, votes), exchange, true, all);
    if (!is_exact) {
      EACH_ROW(totals[r] = all[r]; const float share = cw_divide(1.0f, all[r]);
               EACH_RUN(sums[run][r] *= share; everything += sums[run][r]))
    }
    goes_on = anyone(&ballot, &votes, is_spoilt(everything));
    is_exact = true;
  } while (goes_on);

  const uint item = item_in(ARGUMENTS, votes);
  EACH_ROW(const int row = query + OWN_ROW(r); EACH_RUN(store_output(
      ARGUMENTS, batch, row, column + run * TILE + 4 * OWN_QUAD, sums[run][r]));
           if (column + OWN_QUAD == 0) {
             store_peak(ARGUMENTS, batch, row, 0, peaks[r]);
             store_total(ARGUMENTS, batch, row, 0, totals[r]);
           })
}
