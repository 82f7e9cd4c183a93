/* What the files of the arrays' extension share. It reaches NumPy only through Python objects, so
 * one build serves every version.
 *
 * A function that gives a cw_value needs an open scope, and leaves a Python exception when it
 * gives NULL. */
#ifndef CW_PYTHON_ARRAY_H
#define CW_PYTHON_ARRAY_H

#include "../extension/extension.h"

/* ---- errors.c ---- */

extern PyObject *axis_error, *complex_warning;

bool errors_start(PyObject *module, PyObject *numpy);

/* ---- dtypes.c ---- */

typedef enum { KIND_BOOL, KIND_INTEGER, KIND_FLOAT, KIND_COMPLEX } dtype_kind;
typedef enum { CASTING_NO, CASTING_SAFE, CASTING_SAME_KIND, CASTING_UNSAFE } casting_rule;

extern PyObject *numpy_array_type, *numpy_scalar_type;

dtype_kind kind_of(cw_dtype dtype);
bool is_unsigned(cw_dtype dtype);
int64_t item_size(cw_dtype dtype);
/* CW_DTYPE_COUNT if NumPy has no such type character, or we lack it. */
cw_dtype dtype_of_letter(char letter);
char letter_of(cw_dtype dtype);
/* Borrowed. */
PyObject *dtype_object(cw_dtype dtype);
/* These three suit the "O&" format. */
int parse_dtype(PyObject *object, cw_dtype *dtype);
int parse_casting(PyObject *object, casting_rule *rule);
/* Narrows a double-precision dtype if the user has opted in, or raises if the device lacks it. */
bool fit_to_device(int device, cw_dtype *dtype);
bool can_cast(cw_dtype from, cw_dtype to, casting_rule rule);
/* cw_cast, with NumPy's warning when it drops an imaginary part. */
cw_value *convert(cw_value *value, cw_dtype dtype);
bool dtypes_start(PyObject *module, PyObject *numpy);

/* ---- shapes.c ---- */

PyObject *tuple_of(int count, const int64_t *numbers);
/* An integer or a sequence of them, into `rank` and `shape`. */
int parse_integers(PyObject *object, cw_layout *layout);
/* The same, but none may be negative. */
int parse_shape(PyObject *object, cw_layout *layout);
/* A negative number counts from the end. */
bool find_axis(int64_t number, int rank, int *axis);
/* None, an axis or a tuple of them, as a bit each. */
bool parse_axes(PyObject *object, int rank, uint32_t *axes);
/* "C", "F", "A" or "K" in either case; None leaves `order` alone. */
int parse_order(PyObject *object, char *order);
bool check_rank(int64_t rank);
bool add_axis(cw_layout *layout, int64_t length, int64_t stride);
/* These two raise if a length is negative or too large, or if an element lies outside `bytes`. */
bool check_lengths(const cw_layout *layout);
bool check_inside(const cw_layout *layout, cw_dtype dtype, int64_t bytes);
int64_t element_count(const cw_layout *layout);
/* Sets the strides, in bytes, and the offset of a new array. */
void pack(cw_layout *layout, cw_dtype dtype, char order);
bool is_contiguous(const cw_layout *layout, cw_dtype dtype, char order);
/* The axes from the widest stride to the narrowest. */
void axes_by_stride(const cw_layout *layout, int *axes);
cw_layout permuted(const cw_layout *layout, const int *axes);
/* Widens the shape of `whole` to take in that of `part`; raises if they do not broadcast. */
bool broadcast_with(cw_layout *whole, const cw_layout *part);

/* ---- array.c, access.c ---- */

typedef struct array {
  PyObject_HEAD struct array *owner; /* of the cell; NULL if this array owns it */
  cw_cell *cell;
  int64_t cell_bytes;
  uint64_t address; /* an owner's: a number, and no pointer, that tells cells apart */
  uint64_t capture; /* an owner's: the number of the capture that made it, or 0 */
  PyObject *weak_references;
  int device;
  cw_dtype dtype;
  bool was_read;    /* an owner's */
  cw_layout layout; /* the offset and strides count bytes */
} array;

extern PyTypeObject *array_type;

/* The rare cases, which the package composes of primitives and hands over with `bind_compositions`.
 * With the operators' ufuncs, they are all the Python of ours that the extension calls. */
typedef struct {
  PyObject *gather;     /* (array, index): an index that has arrays */
  PyObject *scatter;    /* (array, index, source) */
  PyObject *assignable; /* (array, source): any source, as an array on the same device */
  PyObject *placed;     /* (array, memptr, strides): the constructor's other layouts */
} composition_list;

extern composition_list compositions;

bool is_array(PyObject *object);
array *owner_of(array *self);
/* An array of zeros with a cell of its own, whose size the layout must fill exactly. */
array *array_new(PyTypeObject *type, int device, cw_dtype dtype, const cw_layout *layout);
/* A row-major array that holds `value`; NULL if that is. */
PyObject *array_of(PyTypeObject *type, int device, cw_value *value);
/* Another array over the same cell. The layout must stay inside it. */
PyObject *array_view(array *self, PyTypeObject *type, cw_dtype dtype, const cw_layout *layout);
/* Lets a subclass's new instance see the array that it came from. Takes `result`'s reference. */
PyObject *finalized(PyObject *result, PyObject *origin);
cw_value *array_read(array *self);
/* The same, for a value that another array will keep: it does not pin the rest of the cell. */
cw_value *array_snapshot(array *self);
/* Converts and broadcasts `value`, and writes it. */
bool array_write(array *self, cw_value *value);
bool array_start(PyObject *module);

/* ---- capture.c ---- */

/* The cell that ops are to use: the array's own, unless the thread is capturing. NULL if it raises.
 */
cw_cell *cell_of(array *self, bool writes);
/* That of the thread's capture, or 0. */
uint64_t capture_number(void);
bool capture_start(PyObject *module);

/* ---- operands.c ---- */

/* An array, a NumPy scalar, or a Python number, which is weak: it has a kind but no dtype yet. */
typedef struct {
  PyObject *object;
  array *source; /* NULL for a scalar */
  cw_dtype dtype;
  bool is_weak;
} operand;

/* Gives 0, with no exception, for any other object, and -1 on failure. */
int classify(PyObject *object, operand *result);
cw_value *operand_value(const operand *given, int device, cw_dtype dtype);

/* ---- ufunc.c, loops.c ---- */

enum { MOST_OPERANDS = 8 };

typedef struct {
  cw_dtype dtypes[MOST_OPERANDS]; /* the inputs', and then the outputs' */
  bool is_refused;
} loop;

typedef struct {
  PyObject_HEAD PyObject *name, *doc;
  PyObject *function; /* or NULL, for an op */
  cw_op op;
  int input_count, output_count, loop_count;
  loop *loops;
} ufunc;

typedef struct {
  PyObject *outputs[MOST_OPERANDS];
  PyObject *dtype, *where;
  casting_rule casting;
} ufunc_options;

extern PyTypeObject *ufunc_type;

bool parse_loops(ufunc *self, const char *text);
bool choose_loop(const ufunc *self, const operand *inputs, const ufunc_options *options,
                 loop *chosen);
PyObject *ufunc_apply(ufunc *self, const operand *inputs, const ufunc_options *options);
bool ufunc_start(PyObject *module);

/* ---- The rest of the array type, and of the module ---- */

extern PyMethodDef view_methods[], transfer_methods[];
extern PyGetSetDef array_properties[];
extern PyType_Slot operator_slots[];
PyObject *array_get_item(PyObject *object, PyObject *index);
int array_set_item(PyObject *object, PyObject *index, PyObject *source);
PyObject *array_reshaped(array *self, cw_layout *shape, char order, PyObject *copy);
/* What "A" or "K" means for this array: "C", "F", or "K" if it is neither. */
char settled_order(const array *self, char order);
PyObject *array_copy(array *self, cw_dtype dtype, char order);

bool operators_start(PyObject *module);
bool primitives_start(PyObject *module);
bool kernel_start(PyObject *module);
bool dlpack_start(PyObject *module);

#endif
