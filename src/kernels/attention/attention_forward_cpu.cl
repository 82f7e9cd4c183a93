/* An item takes a band of queries through the keys, a strip at a time, as a GPU's work-group does
 * its tile: see attention_forward_gpu.cl. */

INLINE float across_lanes(lanes x, const bool adds) {
  float all = ((float *)&x)[0];
#pragma unroll
  for (int i = 1; i < LANES; i++) all = adds ? all + ((float *)&x)[i] : fmax(all, ((float *)&x)[i]);
  return all;
}

INLINE bool strip_counts(PARAMETERS, int batch, int query, int key, const float *peaks) {
#pragma unroll 1
  for (int at = 0; at < STRIP * ACROSS; at++) {
    if (counts(ARGUMENTS, batch, query + at / ACROSS, key + at % ACROSS * LANES,
               peaks[at / ACROSS]))
      return true;
  }
  return false;
}

/* A row's scores become its weights. Each lane has a total of its own until the sweep ends. */
INLINE void weigh(PARAMETERS, int batch, int query, int key, bool is_exact, lanes *row, float *peak,
                  lanes *total, lanes *sums) {
  lanes top = *peak;
#pragma unroll 1
  for (int v = 0; v < ACROSS; v++) {
    row[v] = logits_of(ARGUMENTS, batch, query, key + v * LANES, row[v]);
    top = row[v] > top ? row[v] : top;
  }
  if (any(top > *peak)) {
    const float higher = across_lanes(top, false);
    const lanes scale = exp((lanes)(*peak - higher));
    *peak = higher;
    *total *= scale;
    for (int v = 0; v < VALUE_VECTORS; v++) sums[v] *= scale;
  }
#pragma unroll 1
  for (int v = 0; v < ACROSS; v++) {
    lanes powers = exp(row[v] - (is_exact ? *peak : shift_of(*peak)));
    if (is_exact)
      powers /= *total;
    else
      *total += powers;
    row[v] = weights_of(ARGUMENTS, batch, query, key + v * LANES, powers);
  }
}

INLINE void run_item(PARAMETERS, int item) {
  const int bands = (QUERIES + BAND - 1) / BAND, batch = item / bands, first = item % bands * BAND;
  const int rows = min(BAND, (QUERIES - first + STRIP - 1) / STRIP * STRIP);
  lanes queries[BAND * VECTORS], sums[BAND * VALUE_VECTORS], totals[BAND], strip[STRIP * ACROSS];
  lanes keys[ROOM * ACROSS], spare[TILE * VECTORS], values[TILE * VALUE_VECTORS];
  float peaks[BAND];
  pack(ARGUMENTS, queries, QUERY, batch, first, rows, VECTORS);
  for (int row = 0; row < rows; row++) peaks[row] = -INFINITY, totals[row] = 0;

  for (bool is_exact = false;; is_exact = true) {
    for (int at = 0; at < rows * VALUE_VECTORS; at++) sums[at] = 0;
    for (int turn = 0; turn < KEY_TILES; turn++) {
      const int key = tile_of_turn(first / TILE, turn, KEY_TILES);
      const bool needs_all = pack(ARGUMENTS, values, VALUE, batch, key, TILE, VALUE_VECTORS);
      bool has_keys = false;
      for (int top = 0; top < rows; top += STRIP) {
        if (HAS_MASK && !is_exact && !needs_all &&
            !strip_counts(ARGUMENTS, batch, first + top, key, peaks + top))
          continue;
        if (!has_keys) pack_across(ARGUMENTS, keys, spare, KEY, batch, key, VECTORS);
        has_keys = true;
        multiply(strip, false, (float *)queries + top * ROOM, (int2)(ROOM, 1), keys, STRIP, ACROSS,
                 DEPTH);
#pragma unroll 1
        for (int row = top; row < top + STRIP; row++) {
          weigh(ARGUMENTS, batch, first + row, key, is_exact, strip + (row - top) * ACROSS,
                peaks + row, totals + row, sums + row * VALUE_VECTORS);
        }
        multiply(sums + top * VALUE_VECTORS, true, (float *)strip, (int2)(TILE, 1), values, STRIP,
                 VALUE_VECTORS, min(TILE, KEYS - key));
      }
    }
    if (is_exact) break;
    lanes zeros = 0;
    for (int row = 0; row < rows; row++) {
      totals[row] = across_lanes(totals[row], true);
      for (int at = row * VALUE_VECTORS; at < (row + 1) * VALUE_VECTORS; at++)
        zeros += 0 * (sums[at] /= totals[row]);
    }
    if (!is_spoilt(zeros)) break;
  }

#pragma unroll 1
  for (int row = 0; row < rows; row++) {
    store_peak(ARGUMENTS, batch, first + row, 0, peaks[row]);
    store_total(ARGUMENTS, batch, first + row, 0, totals[row].x);
#pragma unroll 1
    for (int v = 0; v < VALUE_VECTORS; v++)
      store_output(ARGUMENTS, batch, first + row, v * LANES, sums[row * VALUE_VECTORS + v]);
  }
}
