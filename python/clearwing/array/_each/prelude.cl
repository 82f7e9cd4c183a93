/* What every kernel that _each launches can use. WIDE is defined when the dtype is float64. */

/* Rounding must not depend on which products a driver chooses to contract. */
#pragma OPENCL FP_CONTRACT OFF

/* A kernel's first parameter is `long2 range`: the work-items that this launch is to do. */
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define ITEM (range.x + (long)get_global_id(0))

/* An array fills two parameters, and OPEN joins them. */
#define ARRAY(type, name) global type *name, ulong name##_bytes
#define OPEN(name) name += name##_bytes / sizeof(*name)

/* R gives a literal the precision of the type `real`, and BY_WIDTH chooses by that precision. */
#ifdef WIDE
#define R(literal) literal
#define BY_WIDTH(narrow, wide) (wide)
#else
#define R(literal) literal##f
#define BY_WIDTH(narrow, wide) (narrow)
#endif

#define EPSILON BY_WIDTH(FLT_EPSILON, DBL_EPSILON)
#define PI R(3.14159265358979323846)
#define EULER R(0.57721566490153286061)
