/* What attention's sweeps share in both shapes: the formulas, and the rules for skipping a tile. */

/* A sweep starts on the diagonal, which causal and sliding masks show, and wraps round. */
INLINE int tile_of_turn(int diagonal, int turn, int tiles) {
  const int tile = min(diagonal, tiles - 1) + turn;
  return (tile < tiles ? tile : tile - tiles) * TILE;
}

/* The exponential of less is zero. */
#define UNDERFLOW -110.0f
#if LANES == 4
#define LANE_NUMBERS (int4)(0, 1, 2, 3)
#elif LANES == 8
#define LANE_NUMBERS (int8)(0, 1, 2, 3, 4, 5, 6, 7)
#else
#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#endif

#if IS_FORWARD
/* Past the last key it is one that adds nothing, and past the last query it is the last's. */
INLINE lanes logits_of(PARAMETERS, int batch, int query, int key, lanes scores) {
  lanes logits;
  find_logits(ARGUMENTS, batch, min(query, QUERIES - 1), key, scores, &logits);
  return key + LANE_NUMBERS < KEYS ? logits : (lanes)(-INFINITY);
}

INLINE lanes weights_of(PARAMETERS, int batch, int query, int key, lanes softmax) {
  lanes weights;
  find_weights(ARGUMENTS, batch, query, key, softmax, &weights);
  return weights;
}

/* Whether a weight may not be zero, in a row whose largest logit is at least `peak`. */
INLINE bool counts(PARAMETERS, int batch, int query, int key, float peak) {
  return any(!(logits_of(ARGUMENTS, batch, query, key, NAN) - peak < UNDERFLOW) |
             (weights_of(ARGUMENTS, batch, query, key, 0) != 0));
}

/* What a row's logits are lessened by, while it has seen none above minus infinity. */
INLINE float shift_of(float peak) { return peak == -INFINITY ? 0 : peak; }
#else
#if HAS_PULLS
#define PRODUCTS(scores, pulls) scores, pulls
#else
#define PRODUCTS(scores, pulls) scores
#endif
#if FOR_VALUE && HAS_SLOPES
#define GRADIENTS &weights, &slopes
#else
#define GRADIENTS FOR_VALUE ? &weights : &slopes
#endif

/* The products become the weights and the slopes. */
INLINE void differentiate(PARAMETERS, int batch, int query, int key, lanes *scores, lanes *pulls) {
  lanes weights = 0, slopes = 0;
  find_gradients(ARGUMENTS, batch, query, key, PRODUCTS(*scores, *pulls), GRADIENTS);
  *scores = weights;
  *pulls = slopes;
}

/* The softmax is zero where its shifted logit underflows, unless its total is NaN. */
INLINE bool counts(PARAMETERS, int batch, int query, int key) {
  lanes shifted = 0, total = 0, weights = 0, slopes = 0;
#if HAS_MASK
  find_hidden(ARGUMENTS, batch, min(query, QUERIES - 1), key, PRODUCTS(NAN, NAN), 0, &shifted,
              &total, GRADIENTS);
#endif
  return any((key + LANE_NUMBERS < KEYS) &
             (!(shifted < UNDERFLOW) | (total != total) | (weights != 0) | (slopes != 0)));
}

/* A split's tiles of keys zigzag, so that under a causal mask all splits take as long. */
INLINE int tile_of_round(PARAMETERS, int split, int round) {
  return round * SPLITS + (round % 2 ? SPLITS - 1 - split : split);
}

#define PART_AT(share, row, vector)                                                                \
  PARTS_AT(((long)(share)*PART_ROWS + (row)) * PART_VECTORS + (vector))
#endif
