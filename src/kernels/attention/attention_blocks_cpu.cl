/* The products of attention's tiles on a CPU, all between private arrays. A tile of the grid has a
 * row of vectors for each query. */
#define ACROSS (TILE / LANES)
#define VECTORS (ROOM / LANES)
#define VALUE_VECTORS (VALUE_ROOM / LANES)
#define REGISTER_ROWS (LANES == 16 ? 8 : 4)
#define APART static __attribute__((noinline))

/* Sets `sums`, or adds to it, a times b. Element (i, d) of `a` is at i * a_steps.x + d * a_steps.y.
 * A row of `b` and of `sums` has `vectors`, an even number. */
APART void multiply(lanes *sums, bool adds, const float *a, int2 a_steps, const lanes *b, int rows,
                    int vectors, int depth) {
#pragma OPENCL FP_CONTRACT ON
  for (int row = 0; row < rows; row += REGISTER_ROWS) {
    for (int vector = 0; vector < vectors; vector += 2) {
      lanes *place = sums + row * vectors + vector, own[2 * REGISTER_ROWS];
#pragma unroll
      for (int i = 0; i < 2 * REGISTER_ROWS; i++)
        own[i] = adds ? place[i / 2 * vectors + i % 2] : 0;
      const float *factors = a + row * a_steps.x;
      const lanes *line = b + vector;
#pragma unroll 1
      for (int d = 0; d < depth; d++, factors += a_steps.y, line += vectors) {
#pragma unroll
        for (int i = 0; i < 2 * REGISTER_ROWS; i++)
          own[i] += factors[i / 2 * (long)a_steps.x] * line[i % 2];
      }
#pragma unroll
      for (int i = 0; i < 2 * REGISTER_ROWS; i++) place[i / 2 * vectors + i % 2] = own[i];
    }
  }
}

/* Says whether the lines have a NaN or an infinity. */
INLINE bool pack(PARAMETERS, lanes *lines, const int which, int batch, int first, int count,
                 const int vectors) {
  lanes zeros = 0;
#pragma unroll 1
  for (int at = 0; at < count * vectors; at++) {
    lines[at] = operand(ARGUMENTS, which, batch, first + at / vectors, at % vectors * LANES);
    zeros += 0 * lines[at];
  }
  return is_spoilt(zeros);
}

/* A tile's lines, as a row of the grid's for each depth. `spare` has room for them. */
INLINE void pack_across(PARAMETERS, lanes *depths, lanes *spare, const int which, int batch,
                        int first, const int vectors) {
  pack(ARGUMENTS, spare, which, batch, first, TILE, vectors);
  const float4 *from = (const float4 *)spare;
  const int quads = vectors * LANES / 4;
#pragma unroll 1
  for (int at = 0; at < quads * TILE / 4; at++) {
    const float4 *in = from + at % (TILE / 4) * 4 * quads + at / (TILE / 4);
    const float4 a = in[0], b = in[quads], c = in[2 * quads], d = in[3 * quads];
    float4 *out = (float4 *)depths + at / (TILE / 4) * TILE + at % (TILE / 4);
    out[0] = (float4)(a.x, b.x, c.x, d.x);
    out[TILE / 4] = (float4)(a.y, b.y, c.y, d.y);
    out[TILE / 2] = (float4)(a.z, b.z, c.z, d.z);
    out[3 * TILE / 4] = (float4)(a.w, b.w, c.w, d.w);
  }
}
