/* Stores EXPRESSION for each of `count` elements, of which a work-item takes EACH. An operand's
 * step is 1, or 0 if it is a single value, or -1 if that is an argument. An earlier file may define
 * PREPARE, to declare what else the expression uses. */
KERNEL evaluate(long2 range, ARRAY(RESULT, result), ARRAY(const FIRST, first),
                ARRAY(const SECOND, second), ARRAY(const THIRD, third), FIRST a, SECOND b, THIRD c,
                int4 steps, long count, ulong2 extra) {
  OPEN(result), OPEN(first), OPEN(second), OPEN(third);
  long i = ITEM * EACH - get_local_id(0) * (EACH - 1);
#pragma unroll 1
  for (int turn = 0; turn < EACH && i < count; turn++, i += GROUP) {
    if (steps.x >= 0) a = first[steps.x ? i : 0];
    if (steps.y >= 0) b = second[steps.y ? i : 0];
    if (steps.z >= 0) c = third[steps.z ? i : 0];
#ifdef PREPARE
    PREPARE;
#endif
    result[i] = (RESULT)(EXPRESSION);
  }
}
