/* What the kernels of products are told, and how they multiply elements of the type T. */

typedef struct {
  long rows, entries, depth, columns, panels, longest, shift;
} sizes;

#if COMPLEX
#define TIMES(a, b) (T)((a).x * (b).x - (a).y * (b).y, (a).x * (b).y + (a).y * (b).x)
#else
#define TIMES(a, b) ((a) * (b))
#endif
