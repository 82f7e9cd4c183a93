/* Literals, and arithmetic on integers that are known while translating. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cuda/expressions/expressions.h"
#include "support/platform/platform.h"

static int64_t wrapped(const type *of, int64_t number) {
  if (of->kind == TYPE_BOOL) return number != 0;
  if (of->bits == 64) return number;
  int64_t range = (int64_t)1 << of->bits;
  number &= range - 1;
  return !of->is_unsigned && number >= range / 2 ? number - range : number;
}

value integer_value(translator *t, const type *of, int64_t number) {
  number = wrapped(of, number);
  const char *suffix = of->bits == 64 ? "L" : "", *text = NULL;
  if (of->is_unsigned && of->bits >= 32) {
    text = format(t, "%" PRIu64 "U%s", (uint64_t)number, suffix);
  } else if (number == (of->bits == 64 ? INT64_MIN : INT32_MIN)) {
    text = format(t, "(%" PRId64 "%s - 1)", number + 1, suffix);
  } else {
    text = format(t, number < 0 ? "(%" PRId64 "%s)" : "%" PRId64 "%s", number, suffix);
  }
  return (value){.text = text, .type = of, .is_constant = true, .integer = number};
}

static bool fold_comparison(const char *operation, int order) {
  if (equal(operation, "!=")) return order != 0;
  return order == 0 ? strchr(operation, '=') != NULL : *operation == (order < 0 ? '<' : '>');
}

bool fold(const char *operation, const type *operands, int64_t a, int64_t b, int64_t *result) {
  bool is_unsigned = operands->is_unsigned, is_shift = among(operation, "<< >>");
  if (is_shift && (b < 0 || b >= operands->bits)) return false;
  a = wrapped(operands, a);
  b = wrapped(operands, b);
  uint64_t x = (uint64_t)a, y = (uint64_t)b;
  if (among(operation, "== != < > <= >=")) {
    *result = fold_comparison(operation, is_unsigned ? (x > y) - (x < y) : (a > b) - (a < b));
    return true;
  }
  bool divides = *operation == '/' || *operation == '%';
  if (divides && (b == 0 || (a == INT64_MIN && b == -1))) return false;
  switch (*operation) {
  case '+': *result = (int64_t)(x + y); break;
  case '-': *result = (int64_t)(x - y); break;
  case '*': *result = (int64_t)(x * y); break;
  case '/': *result = is_unsigned ? (int64_t)(x / y) : a / b; break;
  case '%': *result = is_unsigned ? (int64_t)(x % y) : a % b; break;
  case '&': *result = a & b; break;
  case '|': *result = a | b; break;
  case '^': *result = a ^ b; break;
  case '<': *result = (int64_t)(x << y); break;
  default: *result = is_unsigned ? (int64_t)(x >> y) : a >> b;
  }
  return true;
}

static value integer_literal(translator *t, const token *at, const char *digits) {
  bool is_binary = digits[0] == '0' && (digits[1] == 'b' || digits[1] == 'B');
  char *suffix = NULL;
  errno = 0;
  uint64_t number = strtoull(is_binary ? digits + 2 : digits, &suffix, is_binary ? 2 : 0);
  if (errno || strlen(suffix) > 3 || suffix[strspn(suffix, "uUlL")]) {
    refuse_at(t, at, "'%s' is not a number that fits 64 bits", at->text);
  }
  bool is_unsigned = strpbrk(suffix, "uU"), may_be_unsigned = is_unsigned || digits[0] == '0';
  bool is_long = strpbrk(suffix, "lL") || number > (may_be_unsigned ? UINT32_MAX : INT32_MAX);
  is_unsigned |= number > (is_long ? INT64_MAX : INT32_MAX);
  const type *of = integer_type(t, is_long ? 64 : 32, is_unsigned);
  if (strstr(suffix, "ll") || strstr(suffix, "LL")) of = twin_of(t, of);
  return integer_value(t, of, (int64_t)number);
}

typedef struct {
  const char *digits;
  char *suffix;
  double number;
} real_reading;

static void read_real(void *reading) {
  real_reading *real = reading;
  real->number = strtod(real->digits, &real->suffix);
}

static value real_literal(translator *t, const token *at, const char *digits) {
  real_reading real = {.digits = digits};
  if (!thread_in_plain_locale(read_real, &real)) exceed(t, "the host is out of memory");
  const char *suffix = real.suffix;
  double number = real.number;
  if (*suffix && !among(suffix, "f F l L")) refuse_at(t, at, "'%s' is not a number", at->text);
  bool is_float = among(suffix, "f F"),
       has_doubles = t->cuda->request->doubles == CUDA_DOUBLE_NATIVE;
  bool leaves_range = number != 0 && (number < 0x1p-149 || number >= 0x1.ffffffp127);
  if (!is_float && t->cuda->request->doubles == CUDA_DOUBLE_REFUSED && leaves_range) {
    refuse_at(t, at, "%s is outside the range of float, and this device has no float64", at->text);
  }
  const char *text =
      format(t, "%.*s%s", (int)(suffix - digits), digits, is_float || !has_doubles ? "f" : "");
  value result = {.text = text, .type = real_type(t, is_float ? 32 : 64)};
  result.is_constant = number < 0x1p24 && number == floor(number);
  result.integer = result.is_constant ? (int64_t)number : 0;
  return result;
}

static value character_literal(translator *t, const token *at) {
  static const char letters[] = "abfnrtv", codes[] = "\a\b\f\n\r\t\v";
  const char *first = at->text + 1, *end = first + 1;
  int64_t code = (unsigned char)*first;
  if (*first == '\\') {
    const char *letter = strchr(letters, first[1]);
    code = letter ? codes[letter - letters] : first[1];
    end++;
    if (first[1] == 'x') code = strtoll(first + 2, (char **)&end, 16);
    if (first[1] >= '0' && first[1] <= '7') code = strtoll(first + 1, (char **)&end, 8);
  }
  if (!equal(end, "'")) refuse_at(t, at, "%s is not one character", at->text);
  return integer_value(t, integer_type(t, 8, false), code);
}

value parse_literal(translator *t) {
  const token *at = advance(t);
  if (at->kind == TOKEN_CHARACTER) return character_literal(t, at);
  if (at->kind == TOKEN_STRING) {
    while (t->now.at->kind == TOKEN_STRING) advance(t);
    return (value){.text = spelling(t, at, t->now.at), .type = basic_type(t, TYPE_STRING)};
  }
  char *digits = allocate(t, strlen(at->text) + 1), *out = digits;
  for (const char *c = at->text; *c; c++) {
    if (*c != '\'') *out++ = *c;
  }
  bool is_real = strpbrk(digits, strpbrk(digits, "xX") ? "pP" : ".eE");
  return is_real ? real_literal(t, at, digits) : integer_literal(t, at, digits);
}
