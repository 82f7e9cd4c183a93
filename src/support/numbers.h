/* Integer arithmetic and hashing that every layer uses. */
#ifndef CW_SUPPORT_NUMBERS_H
#define CW_SUPPORT_NUMBERS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An invariant that the static analyser cannot see for itself. The sanitised build checks it. */
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) {
  ASSUME(b != 0);
  return (a + b - 1) / b;
}
static inline int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

static inline int64_t product(int count, const int64_t *factors) {
  int64_t result = 1;
  for (int i = 0; i < count; i++) result *= factors[i];
  return result;
}

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word ^ 0x2545F4914F6CDD1DU) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length) {
  for (size_t i = 0; i < length; i++) hash = hash_mix(hash, ((const unsigned char *)bytes)[i]);
  return hash;
}

/* For long inputs: eight bytes at a time. */
static inline uint64_t hash_words(const void *bytes, size_t length) {
  const char *cursor = bytes;
  uint64_t hash = length;
  for (uint64_t word = 0; length >= sizeof word; cursor += sizeof word, length -= sizeof word) {
    memcpy(&word, cursor, sizeof word);
    hash = hash_mix(hash, word);
  }
  return hash_bytes(hash, cursor, length);
}

#endif
