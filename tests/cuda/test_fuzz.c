/* Seeded programs from a grammar must translate. Damaged, they must translate or get a message.
 * `test_cuda_fuzz ROUNDS SEED` runs more of them. */
#include <stdlib.h>
#include <string.h>

#include "cuda/translating.h"

static const char preamble[] =
    "#define TWICE( a ) ( ( a ) + ( a ) )\n #define JOIN( a , b ) a ## b\n"
    "#define FIRST( a , ... ) a\n #if defined ( TWICE ) && 2 > 1\n typedef long long wide ;\n"
    "#else\n #error no\n #endif\n"
    "enum class Colour : int { red , green = 4 } ; const int table [ ] = { 1 , 2 , 3 } ;\n"
    "__device__ float counter = 2 ; constexpr int square ( int n ) { return n * n ; }\n"
    "namespace inner { template < class T , int N = 2 > struct Box { T item [ N ] ; int tag = 3 ;\n"
    "Box ( T v = T ( ) ) : item { v } { } T & operator [ ] ( int at ) { return item [ at ] ; }\n"
    "static const int size = N ; } ; } using inner :: Box ;\n"
    "struct Pair { float a ; int b ; } ; union Bits { float f ; unsigned u ; } ;\n"
    "Pair operator + ( const Pair & p , Pair q ) { return { p . a + q . a , p . b } ; }\n"
    "template < typename T > __device__ T bump ( T & v , T by = 1 ) { return v += by ; }\n"
    "template < > short bump < short > ( short & v , short by ) { return 0 ; }\n"
    "float total ( const float * p , int n ) { __syncthreads ( ) ; return n ? * p : 0 ; }\n"
    "extern \"C\" __global__ void k ( float * x , const int * __restrict__ y , int n ) {\n"
    "__shared__ float s [ square ( 8 ) ] ; extern __shared__ int d [ ] ; float f = 1 , * p ;\n"
    "int i = threadIdx . x ; p = s ; Box < float > box ( f ) ; Pair pair = { 1 , 2 } ;\n"
    "complex < float > z ( 1 , 2 ) ; float16 h = 0.5 ; auto v = make_float4 ( 1 , 2 , 3 , f ) ;\n";

static const char opencl[] =
    "#pragma OPENCL FP_CONTRACT OFF\n typedef unsigned int count ; void k ( ) ;\n __kernel "
    "__attribute__ ( ( reqd_work_group_size ( 1 , 1 , 1 ) ) ) void k ( __global float * const x , "
    "constant int y [ ] , local int * s , count n ) {\n #pragma unroll 2\n x [ n >> 1 ] = * y ; }";

/* In a rule, each of the capitals E, I, L and S after a $ stands for a rule of that kind. */
static const char *const expressions[] = {"f",
                                          "1.5f",
                                          "2e-3",
                                          "$I",
                                          "$L",
                                          "( $E + $E )",
                                          "( $E * - $E )",
                                          "( $I ? $E : $E )",
                                          "max ( $E , $I )",
                                          "sqrtf ( $E )",
                                          "pow ( $E , 2 )",
                                          "TWICE ( $E )",
                                          "bump ( f )",
                                          "abs ( z * $E )",
                                          "( h * h )",
                                          "( pair + pair ) . a",
                                          "static_cast < float > ( $E )",
                                          "FIRST ( $E , 1 , 2 )",
                                          "atomicAdd ( & x [ $I ] , $E )",
                                          "Bits { float ( $E ) } . f"};
static const char *const integers[] = {"i",
                                       "n",
                                       "7",
                                       "'a'",
                                       "0x1Fu",
                                       "y [ $I ]",
                                       "d [ $I ]",
                                       "table [ $I ]",
                                       "( $I << $I )",
                                       "( $I % $I )",
                                       "( $E < $E && $I )",
                                       "int ( $E )",
                                       "( wide ) $E",
                                       "sizeof ( Pair )",
                                       "blockDim . y",
                                       "JOIN ( 1 , 2 )",
                                       "( Box < int , 3 > :: size )",
                                       "( int ) Colour :: green"};
static const char *const lvalues[] = {"f",
                                      "counter",
                                      "v . w",
                                      "x [ $I ]",
                                      "* ( p + $I )",
                                      "box [ $I ]",
                                      "s [ $I ]",
                                      "( $I ? f : pair . a )"};
static const char *const statements[] = {
    "i ++ ;",
    "__syncthreads ( ) ;",
    "if ( i > 3 ) return ;",
    "$L = $E ;",
    "$L -= $E ;",
    "i *= $E ;",
    "z /= $E ;",
    "h += $E ;",
    "{ $S $S }",
    "if ( $E ) { $S }",
    "if ( $I ) $S",
    "if ( $I ) f = 0 ; else $S",
    "while ( $I ) { $S if ( $I ) break ; }",
    "\n#pragma unroll 2\n for ( int j = 0 ; j < $I ; j ++ ) { if ( $I ) continue ; $S }",
    "do { $S } while ( $I ) ;",
    "switch ( $I ) { case 1 : f = $E ; break ; default : ; }",
    "{ float a [ ] = { f , 2 } , & r = a [ 1 ] ; r = total ( a , $I ) ; }",
    "f += __shfl_down_sync ( ~ 0 , f , 1 ) ;",
    "printf ( \"%lld\" , $I ) ;"};

static uint64_t seed = 1;
static int rounds = 400;

static size_t below(size_t limit) {
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(seed >> 33) % limit;
}

/* The first three rules of each kind end the recursion. */
#define PICK(rules) (rules)[below(depth > 0 ? sizeof(rules) / sizeof *(rules) : 3)]

static void generate(text *out, const char *rule, int depth) {
  for (; *rule; rule++) {
    if (*rule != '$') {
      text_append(out, rule, 1);
      continue;
    }
    char kind = *++rule;
    const char *chosen = kind == 'E'   ? PICK(expressions)
                         : kind == 'I' ? PICK(integers)
                         : kind == 'L' ? PICK(lvalues)
                                       : PICK(statements);
    generate(out, chosen, depth - 1);
  }
}

static text program(void) {
  text source = {0};
  text_print(&source, "%s", preamble);
  generate(&source, "$S\n$S\n$S\n}\n", 4);
  return source;
}

static const char *word_start(const text *in) {
  const char *at = in->data + below(in->length);
  while (at > in->data && at[-1] != ' ') at--;
  return at;
}

/* Replaces a word, or nothing, with another of the program's, a stray byte, or nothing. */
static void damage(text *source) {
  text result = {0};
  const char *place = word_start(source), *other = word_start(source);
  text_append(&result, source->data, (size_t)(place - source->data));
  size_t how = below(16);
  if (how < 11) text_print(&result, "%.*s ", (int)strcspn(other, " "), other);
  if (how == 11) text_print(&result, "%c", (char)(1 + below(255)));
  text_print(&result, "%s ", how == 12 ? "" : place + (below(4) ? strcspn(place, " ") : 0));
  text_release(source);
  *source = result;
}

static void generated_programs_translate(void **state) {
  (void)state;
  for (int round = 0; round < rounds / 4; round++) {
    text source = program();
    assert_int_equal(translate_checked(source.data, below(3), "no message"), CUDA_TRANSLATED);
    text_release(&source);
  }
}

static void damaged_programs_get_a_message(void **state) {
  (void)state;
  int refused = 0;
  for (int round = 0; round < rounds; round++) {
    text source = round % 8 ? program() : (text){0};
    if (!source.length) text_print(&source, "%s", opencl);
    for (size_t times = 1 + below(2); times; times--) damage(&source);
    refused += translate_checked(source.data, below(3), ": error: ") == CUDA_REFUSED;
    text_release(&source);
  }
  assert_in_range(refused, rounds / 2, rounds - 1);
}

int main(int count, char **arguments) {
  if (count == 3) {
    rounds = (int)strtol(arguments[1], NULL, 10);
    seed = strtoull(arguments[2], NULL, 10);
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(generated_programs_translate),
                                     cmocka_unit_test(damaged_programs_get_a_message)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
