/* One 8-bit digit of a radix sort, for work-groups. A group takes a chunk of a row, a tile at a
 * time. STAGE 0 counts each chunk's digits, 1 turns each digit's counts into running totals, and 2
 * sorts each tile in local memory, so that equal digits leave for their places together. With
 * LOADS the keys come from the operand, and with STORES they become the result. */

#define DIGITS 256 /* and so is GROUP: a work-item looks after a digit */
#define DIGIT(k) ((int)((k) >> SHIFT) & (DIGITS - 1))
#define EACH (TILE / GROUP)
/* A row has a line of counts for each digit, which ends with their total. */
#define LINE(row, digit) (COUNTS + ((size_t)(row)*DIGITS + (digit)) * (CHUNKS + 1))

#if LOADS
typedef scalar loaded;
#define LOAD(position) load_x(ARGUMENTS, row, position)
#define KEY_OF(element) IN_ORDER(key_of(element))
#define POSITION_AT(position) (position)
#else
typedef key loaded;
#define LOAD(position) ((global key *)KEYS + row * LENGTH)[position]
#define KEY_OF(element) (element)
#define POSITION_AT(position) POSITIONS[row * LENGTH + (position)]
#endif

#define TEAM 16
#define SCAN_WORDS (GROUP + 2 * TEAM)

/* The sum of the earlier work-items' numbers. `words` is free again after the next barrier. */
INLINE uint sum_before(local uint *words, uint own, uint *total) {
  const int id = get_local_id(0);
  local uint *team_totals = words + GROUP + TEAM;
  words[id + id / TEAM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < TEAM) {
    uint sum = 0;
#pragma unroll
    for (int i = 0; i < TEAM; i++) {
      const uint next = words[id * (TEAM + 1) + i];
      words[id * (TEAM + 1) + i] = sum;
      sum += next;
    }
    team_totals[id] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint before = words[id + id / TEAM];
  *total = 0;
#pragma unroll
  for (int team = 0; team < TEAM; team++) {
    before += team < id / TEAM ? team_totals[team] : 0;
    *total += team_totals[team];
  }
  return before;
}

#if STAGE == 0
KERNEL void NAME(PARAMETERS) {
  local int counts[DIGITS];
  const int id = get_local_id(0), row = get_group_id(0) / CHUNKS;
  const int chunk = get_group_id(0) - row * CHUNKS, length = min(CHUNK, LENGTH - chunk * CHUNK);
  counts[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  /* Runs are counted first: the high digits of similar numbers would all fight over one count. */
  int digit = 0, run = 0;
  for (int first = id; first < length; first += TILE) {
    int digits[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      const key own = KEY_OF(LOAD(chunk * CHUNK + min(first + i * GROUP, length - 1)));
      digits[i] = first + i * GROUP < length ? DIGIT(own) : -1;
    }
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      if (digits[i] >= 0 && digits[i] != digit) {
        atomic_add(&counts[digit], run);
        digit = digits[i], run = 0;
      }
      run += digits[i] >= 0;
    }
  }
  atomic_add(&counts[digit], run);
  barrier(CLK_LOCAL_MEM_FENCE);
  LINE(row, id)[chunk] = counts[id];
}

#elif STAGE == 1
KERNEL void NAME(PARAMETERS) {
  local uint words[SCAN_WORDS];
  global int *line = LINE(0, get_group_id(0));
  const int share = (CHUNKS + GROUP - 1) / GROUP, first = get_local_id(0) * share;
  const int end = min(first + share, CHUNKS);
  uint own = 0, total;
  for (int i = first; i < end; i++) own += line[i];
  uint sum = sum_before(words, own, &total);
  for (int i = first; i < end; i++) {
    const uint next = line[i];
    line[i] = sum;
    sum += next;
  }
  if (get_local_id(0) == 0) line[CHUNKS] = total;
}

#else
/* Padded, so that work-items' own runs lie in different banks. */
#define SLOT(i) ((uint)(i) + (uint)(i) / EACH)
/* Key i * GROUP + id of the tile. From a pointer, each such offset is a constant. */
#define SPREAD(array, i) ((array) + SLOT(id))[SLOT((i)*GROUP)]
/* A work-item's counts of the 16 values of half a digit take 8 words, with the values from 8 in
 * their high halves. With a ninth, the words that each one later adds up lie in different banks. */
#define LANES 9
/* Half `value >> 3` of word `(value & 7) * GROUP + id`, on a little-endian device. */
#define COUNTER(value) ((local ushort *)(counters + id))[((value)*0x1001 >> 3) & 0xE01]

/* Where each of the tile's keys goes, in a stable sort by the four bits from `shift` up. */
INLINE void rank(PARAMETERS, int id, local uint *counters, local uint *words, const key *own,
                 int shift, int *ranks) {
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) counters[lane * GROUP + id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE); /* only so that words and their halves keep their order */
#pragma unroll
  for (int i = 0; i < EACH; i++) {
    ranks[i] = COUNTER((uint)(own[i] >> shift) & 15)++;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint counts[LANES], sum = 0, total;
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) sum += counts[lane] = counters[id * LANES + lane];
  sum = sum_before(words, sum, &total);
  sum += total << 16; /* the high fields' values follow all of the low ones' */
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) {
    counters[id * LANES + lane] = sum;
    sum += counts[lane];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  shift += OPAQUE_ZERO; /* working the addresses out again is quicker than keeping them */
#pragma unroll
  for (int i = 0; i < EACH; i++) ranks[i] += COUNTER((uint)(own[i] >> shift) & 15);
  barrier(CLK_LOCAL_MEM_FENCE);
}

/* This is compiled twice, since the checks that a part of a tile needs are half its work. */
INLINE void store_tile(PARAMETERS, bool is_whole, int id, int row, int start, int count,
                       const key *own, const local int *offsets, const local ushort *origins) {
#pragma unroll
  for (int i = 0; i < EACH; i++) {
    const int at = id + i * GROUP;
    if (!is_whole && at >= count) continue;
    const int place = offsets[DIGIT(own[i])] + at;
#if HAS_POSITIONS
    const int position = POSITION_AT(start + SPREAD(origins, i));
#endif
#if !STORES
    ((global key *)NEW_KEYS)[place] = own[i];
#if HAS_POSITIONS
    NEW_POSITIONS[place] = position;
#endif
#elif HAS_POSITIONS
    store_y(ARGUMENTS, row, place, (long)position);
#else
    store_y(ARGUMENTS, row, place, element_of(IN_ORDER(own[i])));
#endif
  }
}

KERNEL void NAME(PARAMETERS) {
  local key tile[SLOT(TILE)]; /* holds the counters while the keys are in registers */
  local loaded *elements = (local loaded *)tile;
  local uint words[SCAN_WORDS];
  local int starts[DIGITS], ends[DIGITS]; /* of each digit's keys in the sorted tile */
  local int offsets[DIGITS];              /* from there to their places */
  local ushort origins[HAS_POSITIONS ? SLOT(TILE) : 1];
  int id = get_local_id(0);
  const int row = get_group_id(0) / CHUNKS;
  const int chunk = get_group_id(0) - row * CHUNKS, length = min(CHUNK, LENGTH - chunk * CHUNK);
  uint total;
  starts[id] = ends[id] = 0;
  int next_place = sum_before(words, LINE(row, id)[CHUNKS], &total) + LINE(row, id)[chunk];
  if (!STORES) next_place += row * LENGTH;
  /* If `id` were seen not to change, Intel's compiler would keep every address, and spill them. */
  for (int done = 0; done < length; done += TILE, id += OPAQUE_ZERO) {
    const int start = chunk * CHUNK + done, count = min(TILE, length - done);
    key own[EACH];
    int ranks[EACH];
    /* Elements become keys after the barrier, or NVIDIA's compiler would wait for each load. */
    if (count == TILE) {
#pragma unroll
      for (int i = 0; i < EACH; i++) SPREAD(elements, i) = LOAD(start + id + i * GROUP);
    } else {
#pragma unroll
      for (int i = 0; i < EACH; i++)
        SPREAD(elements, i) = LOAD(start + min(id + i * GROUP, count - 1));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Padding sorts last, and only a chunk's last tile has any. */
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      const key made = KEY_OF(elements[id * (EACH + 1) + i]);
      own[i] = id * EACH + i < count ? made : ~(key)0;
    }
#pragma unroll
    for (int bit = 0; bit < 8; bit += 4) {
#pragma unroll
      for (int i = 0; i < EACH; i++) own[i] = bit ? tile[id * (EACH + 1) + i] : own[i];
#if HAS_POSITIONS
      ushort from[EACH];
#pragma unroll
      for (int i = 0; i < EACH; i++) from[i] = bit ? origins[id * (EACH + 1) + i] : id * EACH + i;
#endif
      barrier(CLK_LOCAL_MEM_FENCE);
      rank(ARGUMENTS, id, (local uint *)tile, words, own, SHIFT + bit, ranks);
#pragma unroll
      for (int i = 0; i < EACH; i++) {
        tile[SLOT(ranks[i])] = own[i];
#if HAS_POSITIONS
        origins[SLOT(ranks[i])] = from[i];
#endif
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    id += OPAQUE_ZERO; /* nor may it keep those of the loads */
    const int earlier = (int)SLOT(id) - (id % EACH ? 1 : 2);
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      const int at = i * GROUP + id;
      own[i] = SPREAD(tile, i);
      const int digit = DIGIT(own[i]),
                before = DIGIT(tile[i ? earlier + (int)SLOT(i * GROUP) : max(earlier, 0)]);
      if (digit != before) starts[digit] = ends[before] = at;
    }
    if (id == GROUP - 1) ends[DIGIT(own[EACH - 1])] = TILE;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int first = starts[id], equals = ends[id] - first;
    offsets[id] = next_place - first;
    next_place = (uint)next_place + equals;
    starts[id] = ends[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (count == TILE)
      store_tile(ARGUMENTS, true, id, row, start, count, own, offsets, origins);
    else
      store_tile(ARGUMENTS, false, id, row, start, count, own, offsets, origins);
  }
}
#endif
