/* Adds to `totals` how often each bin is named. A name outside the bins counts for nothing. Where
 * the bins fit in local memory a group counts there first, since few bins would be fought over. */
#define LOCAL_BINS 4096

/* The work-items, which are few enough for one launch, share out the names. */
kernel void tally(ARRAY(totals), ARRAY(names), long2 sizes) {
  const long length = sizes.x, bins = sizes.y;
  global uint *counts = ELEMENTS(uint, totals);
  local uint near[LOCAL_BINS];
  const int near_bins = bins <= LOCAL_BINS ? bins : 0;
  for (int bin = get_local_id(0); bin < near_bins; bin += get_local_size(0)) near[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (long at = get_global_id(0); at < length; at += get_global_size(0)) {
    const long bin = ELEMENTS(scalar, names)[at];
    if (bin < 0 || bin >= bins) continue;
    if (near_bins) {
      atomic_inc(&near[bin]);
    } else {
      atomic_inc(&counts[bin]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = get_local_id(0); bin < near_bins; bin += get_local_size(0)) {
    if (near[bin]) atomic_add(&counts[bin], near[bin]);
  }
}
