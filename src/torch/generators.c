/* Each device's generator: a seed, and the number of the next stream of Philox words under it. */
#include "op.h"

static uint64_t states[MOST_DEVICES][2];

void next_seeds(op_call *call, int generator, cw_value *seeds[2]) {
  uint64_t *state = states[call->device_index], drawn[2] = {0};
  if (generator >= 0 && given(call, generator)) {
    PyObject *key = PyObject_CallFunctionObjArgs(torch.draw_key, call->at[generator].object, NULL);
    REQUIRE(key);
    drawn[0] = PyLong_AsUnsignedLongLongMask(key);
    Py_DECREF(key);
    state = drawn;
  }
  for (int i = 0; i < 2; i++)
    seeds[i] = valid(call, cw_upload(call->device, CW_INT64, 0, NULL, &state[i]));
  state[1] += 4; /* as CUDA's offsets go */
}

/* The number is both halves of the counter, so no two streams overlap. */
cw_stream stream_of(cw_value *const seeds[2]) {
  return (cw_stream){cw_cast(seeds[0], CW_UINT64),
                     broadcast(cw_cast(seeds[1], CW_UINT64), SHAPE(2))};
}

cw_stream next_stream(op_call *call, int generator) {
  cw_value *seeds[2];
  next_seeds(call, generator, seeds);
  return stream_of(seeds);
}

cw_value *uniform(const cw_stream *stream, cw_dtype dtype, integers shape) {
  return cw_random(CW_RANDOM_UNIFORM, dtype == CW_FLOAT64 ? dtype : CW_FLOAT32, shape.count,
                   shape.at, stream->key, stream->counter);
}

/* Gives a device's state, after setting it if one is given. It opens no device. */
static PyObject *random_state(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int device = 0;
  unsigned long long seed = 0, offset = 0;
  if (!PyArg_ParseTuple(arguments, "i|(KK)", &device, &seed, &offset)) return NULL;
  if (device < 0 || device >= MOST_DEVICES)
    return PyErr_Format(PyExc_ValueError, "there is no device %d", device);
  if (PyTuple_Size(arguments) > 1)
    memcpy(states[device], (uint64_t[]){seed, offset}, sizeof *states);
  return Py_BuildValue("KK", (unsigned long long)states[device][0],
                       (unsigned long long)states[device][1]);
}

bool generators_start(PyObject *module) {
  static PyMethodDef functions[] = {{"random_state", random_state, METH_VARARGS, NULL}, {0}};
  return PyModule_AddFunctions(module, functions) == 0;
}
