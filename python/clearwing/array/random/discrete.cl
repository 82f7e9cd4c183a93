/* Samplers of the discrete distributions that need a search or rejection.
 *
 * A binomial or hypergeometric probability is proportional to a product of 2 or 4 Poisson
 * densities, one for each cell of a table of counts. So one sampler serves both. */

/* When k is drawn, cell j holds start[j] + k if j is 0 or 3, and otherwise start[j] - k. */
typedef struct {
  int cells;
  long start[4], largest;
  real mean, variance;
} table;

/* Below this mean a search from zero is quicker than rejection. */
#define SEARCH_BELOW 10
#define LARGEST_MEAN R(9.2e18)

static real log_weight(const table *t, long k) {
  long centre = (long)t->mean;
  real fraction = t->mean - floor(t->mean), sum = 0;
  for (int j = 0; j < t->cells; j++) {
    int way = j == 0 || j == 3 ? 1 : -1;
    sum += log_poisson((real)(t->start[j] + way * k),
                       (real)(t->start[j] + way * centre) + way * fraction,
                       way * ((real)(k - centre) - fraction));
  }
  return sum;
}

/* Stadlober's ratio of uniforms. The first cell must have the smallest mean. Only a distance from
 * the mean is ever a float, so counts past 2^24 keep their low bits in float32. */
static long sample_table(stream *s, const table *t) {
  if (!(t->mean > 0)) return 0;
  long centre = (long)t->mean;
  real peak = log_weight(t, centre);
  if (centre < t->largest) peak = fmax(peak, log_weight(t, centre + 1));
  /* 2 sqrt(2 / e), and 3 - 2 sqrt(3 / e). */
  real width = R(1.7155277699214135) * sqrt(t->variance + R(0.5)) + R(0.8989161620588988);
  real middle = t->mean - floor(t->mean) + R(0.5);
  /* With a mean near zero this accepts as few as one proposal in five. */
  for (int n = 0; n < 4 * ATTEMPTS; n++) {
    real u = next_uniform(s),
         distance = floor(middle + cw_divide(width * (next_uniform(s) - R(0.5)), u));
    if (fabs(distance) > 64 * width) continue;
    long k = centre + (long)distance;
    if (k >= 0 && k <= t->largest && 2 * log(u) <= log_weight(t, k) - peak) return k;
  }
  return centre;
}

/* Inversion, where P(0) is `first` and P(k + 1) / P(k) is (top - k * slope) / (k + 1). A search
 * that rounding carries past all the mass starts again. */
static long search_upwards(stream *s, real first, real top, real slope, long largest) {
  for (int n = 0; n < ATTEMPTS; n++) {
    real rest = next_uniform(s), p = first;
    for (int k = 0; k <= min(largest, 8L * SEARCH_BELOW); k++) {
      if (rest <= p) return k;
      rest -= p;
      p *= cw_divide(top - k * slope, k + 1);
    }
  }
  return 0;
}

/* Hoermann's transformed rejection, with his constants: most proposals pass without the density.
 * As in sample_table, only a distance from the mean is a float. */
static long sample_poisson(stream *s, real mean) {
  if (mean < SEARCH_BELOW) return search_upwards(s, exp(-mean), mean, 0, LONG_MAX);
  if (!(mean <= LARGEST_MEAN)) return mean > 0 ? LONG_MAX : 0;
  long centre = (long)mean;
  real fraction = mean - floor(mean), b = R(0.931) + R(2.53) * sqrt(mean);
  real a = R(0.02483) * b - R(0.059);
  for (int n = 0; n < ATTEMPTS; n++) {
    real u = next_uniform(s) - R(0.5), v = next_uniform(s), edge = R(0.5) - fabs(u);
    real distance = floor((cw_divide(2 * a, edge) + b) * u + fraction + R(0.43));
    if (!(fabs(distance) <= 64 * b)) continue;
    long k = centre + (long)distance;
    if (edge >= R(0.07) && v * (b - 2) <= R(0.9277) * (b - 2) - R(3.6224)) return k;
    if (k < 0 || (edge < R(0.013) && v > edge)) continue;
    real density = exp(log_poisson((real)k, mean, distance - fraction));
    real height = v * edge * edge * (R(1.1239) * (b - R(3.4)) + R(1.1328));
    if (height <= density * (a + b * edge * edge) * (b - R(3.4))) return k;
  }
  return centre;
}

static long sample_binomial(stream *s, long n, real p) {
  real rare = fmin(p, 1 - p), odds = cw_divide(rare, 1 - rare), mean = n * rare;
  table t = {2, {0, n}, n, mean, mean * (1 - rare)};
  long k = mean < SEARCH_BELOW ? search_upwards(s, exp(n * log1p(-rare)), n * odds, odds, n)
                               : sample_table(s, &t);
  return rare == p ? k : n - k;
}

static long sample_hypergeometric(stream *s, long good, long bad, long taken) {
  long total = good + bad, rare = min(good, bad), few = min(taken, total - taken);
  real mean = few * cw_divide((real)rare, total);
  real variance =
      mean * cw_divide((real)(total - rare), total) * cw_divide((real)(total - few), total - 1);
  table t = {4, {0, rare, few, total - rare - few}, min(rare, few), mean, variance};
  long k = sample_table(s, &t);
  if (rare != good) k = few - k;
  return few == taken ? k : good - k;
}

/* Devroye's rejection from a Pareto envelope, which is cut off where a long would overflow. */
static long sample_zipf(stream *s, real a) {
  real power = a - 1, mass = -expm1(-63 * power * log(R(2.0)));
  real at_one = -expm1(-power * log(R(2.0)));
  for (int n = 0; n < ATTEMPTS; n++) {
    real u = next_uniform(s);
    real logarithm = mass < R(0.5) ? log1p(-mass * u) : log(exp2(-63 * power) + mass * u);
    real x = floor(exp(cw_divide(-logarithm, power)));
    if (x < 1 || x >= R(0x1p63)) continue;
    if (next_uniform(s) * x * -expm1(-power * log1p(cw_divide(1, x))) <= at_one) return (long)x;
  }
  return 1;
}
