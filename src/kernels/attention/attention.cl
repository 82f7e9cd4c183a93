/* What attention's tiles share in both shapes: the operands, and the rules for skipping a tile. */
typedef JOIN(float, LANES) lanes;

enum { QUERY, KEY, VALUE, OUTPUT_GRADIENT, QUERY_FACTOR, KEY_FACTOR, OUTPUT_FACTOR };

INLINE lanes operand(PARAMETERS, const int which, int batch, int line, int column) {
  lanes found = 0;
  if (which == QUERY) load_query(ARGUMENTS, batch, line, column, &found);
  if (which == KEY) load_key(ARGUMENTS, batch, line, column, &found);
#if IS_FORWARD || HAS_PULLS
  if (which == VALUE) load_value(ARGUMENTS, batch, line, column, &found);
#endif
#if HAS_PULLS
  if (which == OUTPUT_GRADIENT) load_output_gradient(ARGUMENTS, batch, line, column, &found);
#endif
#if FOR_KEY
  if (which == QUERY_FACTOR) load_query_factor(ARGUMENTS, batch, line, column, &found);
#endif
#if FOR_QUERY
  if (which == KEY_FACTOR) load_key_factor(ARGUMENTS, batch, line, column, &found);
#endif
#if FOR_VALUE
  if (which == OUTPUT_FACTOR) load_output_factor(ARGUMENTS, batch, line, column, &found);
#endif
  return found;
}

/* Zero times this is not zero, so a hidden tile that holds it still counts. */
INLINE bool is_spoilt(lanes x) { return any(!(fabs(x) < INFINITY)); }

/* A sweep starts on the diagonal, which causal and sliding masks show, and wraps round. */
INLINE int tile_of_turn(int diagonal, int turn, int tiles) {
  const int tile = min(diagonal, tiles - 1) + turn;
  return (tile < tiles ? tile : tile - tiles) * TILE;
}

#if IS_FORWARD
#if LANES == 4
#define LANE_NUMBERS (int4)(0, 1, 2, 3)
#elif LANES == 8
#define LANE_NUMBERS (int8)(0, 1, 2, 3, 4, 5, 6, 7)
#else
#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#endif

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
  const float underflow = -110;
  return any(!(logits_of(ARGUMENTS, batch, query, key, NAN) - peak < underflow) |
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

/* The products become the weights and the slopes. */
INLINE void differentiate(PARAMETERS, int batch, int query, int key, lanes *scores, lanes *pulls) {
  lanes weights = 0, slopes = 0;
#if FOR_VALUE && HAS_SLOPES
  find_gradients(ARGUMENTS, batch, query, key, PRODUCTS(*scores, *pulls), &weights, &slopes);
#else
  find_gradients(ARGUMENTS, batch, query, key, PRODUCTS(*scores, *pulls),
                 FOR_VALUE ? &weights : &slopes);
#endif
  *scores = weights;
  *pulls = slopes;
}

INLINE bool counts(PARAMETERS, int batch, int query, int key) {
  lanes weights = NAN, slopes = NAN;
  differentiate(ARGUMENTS, batch, query, key, &weights, &slopes);
  return any((weights != 0) | (slopes != 0));
}

/* A split's tiles of keys zigzag, so that under a causal mask all splits take as long. */
INLINE int tile_of_round(PARAMETERS, int split, int round) {
  return round * SPLITS + (round % 2 ? SPLITS - 1 - split : split);
}

#define PART_AT(share, row, vector)                                                                \
  PARTS_AT(((long)(share)*PART_ROWS + (row)) * PART_VECTORS + (vector))
#endif
