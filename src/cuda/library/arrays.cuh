/* What an elementwise or reduction kernel sees of its arrays: raw arguments, and `_ind`. */
template <int rank> struct __layout {
  ptrdiff_t shape[rank ? rank : 1], strides[rank ? rank : 1];
};

/* `Index` is wide enough for the number of elements, and divides faster than ptrdiff_t. */
template <class T, int rank, bool is_packed, class Index> struct __raw_array {
  static const int ndim = rank;
  typedef ptrdiff_t index_t;
  T *__first;
  __layout<rank> __sizes;

  T *data() const { return __first; }
  const ptrdiff_t *shape() const { return __sizes.shape; }
  const ptrdiff_t *strides() const { return __sizes.strides; }
  ptrdiff_t size() const {
    ptrdiff_t count = 1;
    for (int axis = 0; axis < rank; axis++) count *= __sizes.shape[axis];
    return count;
  }
  T &__at(ptrdiff_t bytes) const { return __first[bytes / ptrdiff_t(sizeof(T))]; }
  T &operator[](ptrdiff_t flat) const {
    if constexpr (is_packed) {
      return __first[flat];
    } else {
      ptrdiff_t bytes = 0;
      for (int axis = rank - 1; axis > 0; axis--) {
        bytes += Index(flat) % Index(__sizes.shape[axis]) * __sizes.strides[axis];
        flat = Index(flat) / Index(__sizes.shape[axis]);
      }
      return __at(bytes + flat * __sizes.strides[0]);
    }
  }
  template <class Int> T &operator[](const Int *coordinates) const {
    ptrdiff_t bytes = 0;
    for (int axis = 0; axis < rank; axis++) bytes += coordinates[axis] * __sizes.strides[axis];
    return __at(bytes);
  }
};

template <int rank, class Index> struct __indexer {
  static const int ndim = rank;
  typedef ptrdiff_t index_t;
  ptrdiff_t __count, __shape[rank ? rank : 1], __place[rank ? rank : 1];

  ptrdiff_t size() const { return __count; }
  const ptrdiff_t *shape() const { return __shape; }
  const ptrdiff_t *get() const { return __place; }
  void set(Index flat) {
    #pragma unroll
    for (int axis = rank - 1; axis > 0; axis--) {
      __place[axis] = flat % Index(__shape[axis]);
      flat /= Index(__shape[axis]);
    }
    __place[0] = flat;
  }
};

template <int count> struct __numbers { long n[count]; };
