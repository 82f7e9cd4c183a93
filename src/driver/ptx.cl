/* NVIDIA's instructions for 16-bit floats, which OpenCL C has no words for. A word holds two
 * numbers, the first in its low half. The test driver defines all of this in plain OpenCL C. */
#ifndef CW_LOAD_MATRICES
#define CW_PTX static inline CW_INLINE

/* Encoding rounds to nearest even, and neither way keeps the bits of a NaN. */
CW_PTX uint cw_ptx_encode_float16(float2 x) {
  uint word;
#if CW_HAS_BFLOAT16_UNITS
  __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(x.x), "f"(x.y));
#else
  __asm__("{.reg .b16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
          : "=r"(word)
          : "f"(x.x), "f"(x.y));
#endif
  return word;
}

CW_PTX float2 cw_ptx_decode_float16(uint word) {
  float x, y;
  __asm__("{.reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
          : "=f"(x), "=f"(y)
          : "r"(word));
  return (float2)(x, y);
}

/* An 8x8 matrix that a warp holds: lane 4r + c has columns 2c and 2c + 1 of row r. */
typedef uint cw_matrix;

/* A whole warp loads the four matrices `m`, perhaps transposing each. `row` is an expression of
 * `lane`: the local address of row lane % 8 of matrix lane / 8, which is a multiple of 16. */
#define CW_LOAD_MATRICES(m, lane, row, transposes)                                                 \
  do {                                                                                             \
    const uint lane = get_local_id(0) % 32, cw_address = (uint)(size_t)(row);                      \
    if (transposes)                                                                                \
      CW_LDMATRIX(m, ".trans");                                                                    \
    else                                                                                           \
      CW_LDMATRIX(m, "");                                                                          \
  } while (0)
#define CW_LDMATRIX(m, form)                                                                       \
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"      \
                   : "=r"((m)[0]), "=r"((m)[1]), "=r"((m)[2]), "=r"((m)[3])                        \
                   : "r"(cw_address)                                                               \
                   : "memory")

/* A whole warp adds a times the transpose of b to 16x8 sums. The 16x16 `a` is four matrices, down
 * and then across, and the 8x16 `b` is two. Lane 4r + c has columns 2c and 2c + 1 of the sums: of
 * row r in x and y, and of row r + 8 in z and w. */
#define CW_DEFINE_MULTIPLY(name, instructions)                                                     \
  CW_PTX float4 name(float4 sums, const cw_matrix *a, const cw_matrix *b) {                        \
    float x = sums.x, y = sums.y, z = sums.z, w = sums.w;                                          \
    __asm__ volatile(instructions                                                                  \
                     : "+f"(x), "+f"(y), "+f"(z), "+f"(w)                                          \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));          \
    return (float4)(x, y, z, w);                                                                   \
  }
#define CW_MMA(shape, type, operands)                                                              \
  "mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, " operands       \
  ", {%0, %1, %2, %3};"

#if CW_HAS_BFLOAT16_UNITS
CW_DEFINE_MULTIPLY(cw_ptx_multiply_float16, CW_MMA("m16n8k16", "f16", "{%4, %5, %6, %7}, {%8, %9}"))
CW_DEFINE_MULTIPLY(cw_ptx_multiply_bfloat16,
                   CW_MMA("m16n8k16", "bf16", "{%4, %5, %6, %7}, {%8, %9}"))

CW_PTX uint cw_ptx_encode_bfloat16(float2 x) {
  uint word;
  __asm__("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(x.x), "f"(x.y));
  return word;
}

CW_PTX float2 cw_ptx_decode_bfloat16(uint word) {
  return as_float2((uint2)(word << 16, word & 0xFFFF0000U));
}
#else
CW_DEFINE_MULTIPLY(cw_ptx_multiply_float16, CW_MMA("m16n8k8", "f16", "{%4, %5}, {%8}")
                                                CW_MMA("m16n8k8", "f16", "{%6, %7}, {%9}"))
#endif
#endif
