/* Tensors and their storages: finds the cell behind a tensor, and makes tensors of cells. */
#include "backend.h"
#include "support/platform/platform.h"
/* Python's header goes first. */

/* No processor maps these addresses, so code that takes one for a pointer faults. */
#define FIRST_ADDRESS (UINT64_C(1) << 62)
enum { OFFSET_BITS = 38, MOST_STORAGES = 1 << 24 };

static const struct {
  uint32_t major, minor;
  void *older, *allocate, *export_tensor;
  int (*import_tensor)(versioned_tensor *managed, PyObject **object);
  int (*describe)(PyObject *object, tensor *described);
} * exchange;

/* By address. They are used again, and never freed. */
static storage **storages;
static size_t storage_count, storage_capacity;
static storage *first_free;
static mutex free_lock;

static storage *storage_at(uint64_t address) {
  uint64_t number = (address - FIRST_ADDRESS) >> OFFSET_BITS;
  return number < storage_count && storages[number]->references > 0 ? storages[number] : NULL;
}

void storage_release(storage *self) {
  if (--self->references > 0) return;
  cw_cell_release(self->cell);
  mutex_lock(&free_lock);
  self->next_free = first_free;
  first_free = self;
  mutex_unlock(&free_lock);
}

static void release_managed(versioned_tensor *managed) { storage_release((storage *)managed); }

static storage *add_storage(void) {
  if (storage_count == storage_capacity) {
    size_t capacity = storage_capacity ? 2 * storage_capacity : 1024;
    storage **grown =
        capacity > MOST_STORAGES ? NULL : realloc((void *)storages, capacity * sizeof *storages);
    if (!grown) return NULL;
    storages = grown;
    storage_capacity = capacity;
  }
  storage *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->managed = (versioned_tensor){.major = 1, .release = release_managed};
  self->address = FIRST_ADDRESS + ((uint64_t)storage_count << OFFSET_BITS);
  return storages[storage_count++] = self;
}

/* It takes the cell, which may be NULL after a failure, and raises. */
static storage *storage_new(int device, cw_cell *cell) {
  if (!cell) return raise_engine_error();
  mutex_lock(&free_lock);
  storage *self = first_free;
  if (self) first_free = self->next_free;
  mutex_unlock(&free_lock);
  if (!self && !(self = add_storage())) {
    cw_cell_release(cell);
    return (storage *)PyErr_NoMemory();
  }
  self->cell = cell;
  self->device = device;
  self->references = 1;
  return self;
}

/* The tensor takes one reference to the storage. */
static PyObject *tensor_over(storage *self, cw_dtype dtype, const cw_layout *layout) {
  cw_layout own = *layout;
  self->managed.described = (tensor){(void *)self->address, /* NOLINT(performance-no-int-to-ptr) */
                                     DLPACK_EXTENSION,
                                     self->device,
                                     own.rank,
                                     code_of(dtype),
                                     (uint8_t)(8 * cw_dtype_size(dtype)),
                                     1,
                                     own.shape,
                                     own.strides,
                                     0};
  PyObject *object = NULL;
  return exchange->import_tensor(&self->managed, &object) == 0 ? object : NULL;
}

static void parse_tensor(operand *self) {
  tensor given;
  if (exchange->describe(self->object, &given) != 0) {
    PyErr_Clear(); /* it is sparse, say, and PyTorch's own kernel will explain */
    return;
  }
  self->dtype = dtype_described(&given);
  if (self->dtype == CW_DTYPE_COUNT || given.rank > CW_MAX_RANK) return;
  self->layout.rank = given.rank;
  for (int axis = 0; axis < given.rank; axis++) {
    self->layout.shape[axis] = given.shape[axis];
    self->layout.strides[axis] = given.strides[axis];
  }
  self->data = (char *)given.data + given.byte_offset;
  self->device = given.device_id;
  if (given.device_type == DLPACK_CPU) self->kind = ON_HOST;
  if (given.device_type != DLPACK_EXTENSION) return;
  if (count_of(&self->layout) > 0) {
    if (!(self->held = storage_at((uintptr_t)self->data))) return;
    self->layout.offset =
        (int64_t)(((uintptr_t)self->data - self->held->address) / cw_dtype_size(self->dtype));
  }
  self->kind = ON_DEVICE;
}

void operand_parse(PyObject *object, operand *parsed) {
  parsed->object = object;
  parsed->held = NULL;
  parsed->layout.rank = 0;
  parsed->layout.offset = 0;
  parsed->dtype = PyBool_Check(object)           ? CW_BOOL
                  : PyLong_Check(object)         ? CW_INT64
                  : PyFloat_CheckExact(object)   ? CW_FLOAT64
                  : PyComplex_CheckExact(object) ? CW_COMPLEX128
                                                 : CW_DTYPE_COUNT;
  parsed->kind = object == Py_None ? ABSENT : parsed->dtype < CW_DTYPE_COUNT ? NUMBER : OTHER;
  if (parsed->kind == OTHER && PyObject_TypeCheck(object, torch.tensor_type)) parse_tensor(parsed);
}

cw_value *tensor_read(const operand *self) {
  if (self->held) return cw_cell_read(self->held->cell, self->dtype, &self->layout);
  return cw_broadcast(cw_scalar(device_at(self->device), self->dtype, 0), self->layout.rank,
                      self->layout.shape);
}

bool fills_storage(const operand *self) {
  return self->held && (size_t)count_of(&self->layout) * cw_dtype_size(self->dtype) ==
                           cw_cell_bytes(self->held->cell);
}

/* A cell that held a view of a part would pin the whole. */
static cw_value *self_contained(cw_value *value) {
  if (!value) return NULL;
  cw_origin origin;
  cw_value_origin(value, &origin);
  if (origin.count <= cw_value_count(value)) return value;
  order own = order_of_layout(&origin.layout);
  return restored(cw_copy(arranged(value, &own)), &own);
}

static cw_status write_cell(cw_cell *cell, const cw_layout *layout, cw_value *value) {
  order by = order_of_layout(layout);
  if (by.is_plain) return cw_cell_write(cell, layout, value);
  cw_layout sorted = arranged_layout(layout, &by);
  return cw_cell_write(cell, &sorted, arranged(value, &by));
}

cw_status tensor_write(const operand *self, cw_value *value) {
  if (!self->held) return CW_OK;
  return write_cell(self->held->cell, &self->layout,
                    fills_storage(self) ? self_contained(value) : value);
}

/* A result may be past the largest buffer, since it may never be stored. */
static bool may_have(const cw_device *device, cw_dtype dtype, double bytes, bool is_result) {
  const cw_device_info *about = cw_device_describe(device);
  uint64_t most = is_result ? UINT64_C(1) << OFFSET_BITS : about->largest_buffer_bytes;
  if ((dtype == CW_FLOAT64 || dtype == CW_COMPLEX128) && !about->has_float64) {
    PyErr_Format(PyExc_TypeError, "%s has no float64 arithmetic; convert to float32 first",
                 about->name);
  } else if (bytes > (double)most) {
    PyErr_Format(torch.memory_error,
                 "OpenCL out of memory. Tried to allocate %llu MiB, but the largest buffer of %s "
                 "has %llu MiB",
                 (unsigned long long)fmin(bytes / 0x1p20, 0x1p63), about->name,
                 (unsigned long long)about->largest_buffer_bytes >> 20);
  } else {
    return true;
  }
  return false;
}

PyObject *tensor_new(int device, cw_dtype dtype, const cw_layout *layout, cw_value *value) {
  cw_device *opened = device_at(device);
  double span = 1;
  for (int axis = 0; axis < layout->rank && span > 0; axis++) {
    double size = (double)layout->shape[axis];
    span = size == 0 ? 0 : span + (size - 1) * (double)layout->strides[axis];
  }
  double bytes = span * (double)cw_dtype_size(dtype);
  if (!opened || !may_have(opened, dtype, bytes, value)) return NULL;
  storage *self = storage_new(device, cw_cell_new(opened, (size_t)bytes));
  if (!self) return NULL;
  if (value && bytes > 0 && write_cell(self->cell, layout, self_contained(value)) != CW_OK) {
    storage_release(self);
    return raise_engine_error();
  }
  return tensor_over(self, dtype, layout);
}

/* ---- The module's functions. They give a whole storage as a tensor of bytes. ---- */

static PyObject *bytes_over(storage *self) {
  cw_layout flat = cw_layout_packed(1, &(int64_t){(int64_t)cw_cell_bytes(self->cell)});
  return tensor_over(self, CW_UINT8, &flat);
}

static int parse_address(PyObject *address, storage **found) {
  *found = storage_at(PyLong_AsUnsignedLongLong(address));
  if (!*found && !PyErr_Occurred())
    PyErr_SetString(PyExc_ValueError, "this is not the address of a storage on an OpenCL device");
  return *found != NULL;
}

/* The address stays, so tensors that had the storage go on sharing their elements with it. */
static PyObject *grow(PyObject *Py_UNUSED(module), PyObject *arguments) {
  storage *self = NULL;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(arguments, "O&n", parse_address, &self, &bytes)) return NULL;
  size_t old = cw_cell_bytes(self->cell);
  if ((size_t)bytes > old) {
    cw_device *device = device_at(self->device);
    if (!may_have(device, CW_UINT8, (double)bytes, false)) return NULL;
    cw_cell *cell = cw_cell_new(device, (size_t)bytes);
    cw_dtype dtype = cw_cell_dtype(self->cell);
    if ((size_t)bytes % cw_dtype_size(dtype)) dtype = CW_UINT8;
    cw_layout kept = cw_layout_packed(1, &(int64_t){(int64_t)(old / cw_dtype_size(dtype))});
    size_t scope = cw_scope_open();
    bool is_copied =
        cell &&
        (!old || cw_cell_write(cell, &kept, cw_cell_read(self->cell, dtype, &kept)) == CW_OK);
    cw_scope_close(scope);
    cw_cell_release(is_copied ? self->cell : cell);
    if (!is_copied) return raise_engine_error();
    self->cell = cell;
  }
  self->references++;
  return bytes_over(self);
}

static PyObject *lend_cell(PyObject *Py_UNUSED(module), PyObject *address) {
  storage *self = NULL;
  return parse_address(address, &self) ? PyLong_FromVoidPtr(cw_cell_retain(self->cell)) : NULL;
}

static PyObject *share_cell(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *address = NULL;
  int device = 0;
  if (!PyArg_ParseTuple(arguments, "O!i", &PyLong_Type, &address, &device)) return NULL;
  storage *self = storage_new(device, cw_cell_retain(PyLong_AsVoidPtr(address)));
  return self ? bytes_over(self) : NULL;
}

static PyMethodDef functions[] = {
    {"grow", grow, METH_VARARGS, NULL},
    {"lend_cell", lend_cell, METH_O, NULL},
    {"share_cell", share_cell, METH_VARARGS, NULL},
    {0},
};

bool storages_start(PyObject *module, PyObject *capsule) {
  exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
  if (exchange && exchange->major != 1)
    PyErr_Format(PyExc_ImportError, "this PyTorch has DLPack %u, and not 1", exchange->major);
  return !PyErr_Occurred() && PyModule_AddFunctions(module, functions) == 0;
}
