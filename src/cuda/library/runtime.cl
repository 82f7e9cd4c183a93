/* What every translated kernel starts with. */
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#define CW_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

/* A sum and a product that are not merged with their neighbours, as an fma never is. */
#if CW_SLOW_FMA
#define CW_UNMERGED(expression) ({ _Pragma("OPENCL FP_CONTRACT OFF") expression; })
#define CW_LONE_SUM(T, a, b) CW_UNMERGED((a) + (b))
#define CW_LONE_PRODUCT(T, a, b) CW_UNMERGED((a) * (b))
#else
#define CW_LONE_SUM(T, a, b) fma(a, (T)1, b)
#define CW_LONE_PRODUCT(T, a, b) fma(a, b, -(T)0)
#endif
