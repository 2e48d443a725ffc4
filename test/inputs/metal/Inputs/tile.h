template <typename T> struct Tile {
  threadgroup T *values;
  void operator()(uint index, T value) const thread {
    values[index] = value;
  }
};
