/* What src/driver/ptx.cl defines, in plain OpenCL C, from the layouts in NVIDIA's manual of PTX.
 * Every lane holds the whole of each matrix, so lanes need not wait for each other. */
#ifndef CW_TESTS_DRIVER_MOCK_PTX_H
#define CW_TESTS_DRIVER_MOCK_PTX_H

#define SOURCE(...) #__VA_ARGS__ "\n"

// clang-format off
static const char emulated_ptx[] =
  "#define CW_LOAD_MATRICES(m, lane, row, transposes) " SOURCE(
    _Pragma("unroll 1") for (uint lane = 0; lane < 32; lane++)
      mock_load_row(m + lane / 8, lane % 8, row, transposes))
  SOURCE(
    typedef struct { ushort at[8][8]; } cw_matrix;

    static __attribute__((noinline))
    void mock_load_row(cw_matrix *m, uint r, local const ushort *row, bool transposes) {
      for (int c = 0; c < 8; c++)
        m->at[transposes ? c : r][transposes ? r : c] = (size_t)row % 16 ? 0xFFFF : row[c];
    }

    static uint cw_ptx_encode_float16(float2 x) {
      uint word;
      vstore_half2_rte(x, 0, (half *)&word);
      return word;
    }

    static float2 cw_ptx_decode_float16(uint word) { return vload_half2(0, (const half *)&word); }

    static uint cw_ptx_encode_bfloat16(float2 x) {
      const uint2 bits = as_uint2(x);
      const uint2 halves = x != x ? (uint2)0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
      return halves.x | halves.y << 16;
    }

    static float2 cw_ptx_decode_bfloat16(uint word) {
      return as_float2((uint2)(word, word >> 16) << 16);
    }

    static __attribute__((noinline))
    float4 mock_multiply(float4 sums, const cw_matrix *a, const cw_matrix *b, uint lane,
                         bool is_bfloat16) {
      for (int k = 0; k < 16; k++) {
        const uint r = lane / 4, c = lane % 4 * 2;
        const uint rows = a[k / 8 * 2].at[r][k % 8] | (uint)a[k / 8 * 2 + 1].at[r][k % 8] << 16;
        const uint columns = b[k / 8].at[c][k % 8] | (uint)b[k / 8].at[c + 1][k % 8] << 16;
        sums += is_bfloat16
                    ? cw_ptx_decode_bfloat16(rows).xxyy * cw_ptx_decode_bfloat16(columns).xyxy
                    : cw_ptx_decode_float16(rows).xxyy * cw_ptx_decode_float16(columns).xyxy;
      }
      return sums;
    })
  "#define cw_ptx_multiply_float16(...) mock_multiply(__VA_ARGS__, get_local_id(0) % 32, false)\n"
  "#define cw_ptx_multiply_bfloat16(...) mock_multiply(__VA_ARGS__, get_local_id(0) % 32, true)\n";
// clang-format on

#endif
