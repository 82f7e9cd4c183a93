/* Stores EXPRESSION for each element. An operand's step is 0 if it is a single value, or else 1.
 * An earlier file may define PREPARE, to declare what else the expression uses. */
KERNEL evaluate(long2 range, ARRAY(RESULT, result), ARRAY(const FIRST, first),
                ARRAY(const SECOND, second), ARRAY(const THIRD, third), int4 steps, ulong2 extra) {
  long i = ITEM;
  if (i >= range.y) return;
  OPEN(result), OPEN(first), OPEN(second), OPEN(third);
  FIRST a = first[i * steps.x];
  SECOND b = second[i * steps.y];
  THIRD c = third[i * steps.z];
#ifdef PREPARE
  PREPARE;
#endif
  result[i] = (RESULT)(EXPRESSION);
}
