// Looks keys up in a table with linear probing, whose size is a power of two. Key 0 marks a free slot.
typedef struct __attribute__((aligned(8))) {
  uint key, value;
} Slot;

inline uint scramble(uint key) {
  key = (key ^ key >> 15) * 0x9e3779b1u;
  return key ^ key >> 13;
}

inline bool find(global const Slot *table, uint mask, uint key, uint *value) {
  for (uint at = scramble(key), tries = 0; tries <= mask; at++, tries++) {
    const Slot slot = table[at & mask];
    if (slot.key == 0) break;
    if (slot.key != key) continue;
    *value = slot.value;
    return true;
  }
  return false;
}

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void hash_lookup(global const Slot *restrict table, global const uint *restrict keys, global uint *restrict result,
                        int slots, int count) {
  const int at = get_global_id(0);
  if (at >= count) return;
  uint value;
  result[at] = find(table, slots - 1, keys[at], &value) ? value : UINT_MAX;
}
