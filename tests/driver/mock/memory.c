/* The test driver's memory. As NVIDIA it promises any buffer, and allocates it at its first use. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

typedef struct record {
  cl_mem buffer;
  int64_t bytes, references;
  bool is_allocated;
  struct record *next;
} record;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static record *records;
static _Thread_local cl_int argument_failure;

int64_t memory_bytes(void) { return number("memory-mib", 2048) << 20; }

int64_t largest_buffer_bytes(void) { return number("buffer-mib", memory_bytes() / 4 >> 20) << 20; }

static record **place_of(cl_mem buffer) {
  record **place = &records;
  while (*place && (*place)->buffer != buffer) place = &(*place)->next;
  return place;
}

static bool allocate(record *wanted) {
  int64_t room = (number("free-mib", memory_bytes() >> 20) << 20) - mock_control.buffer_bytes;
  if (wanted->is_allocated || wanted->bytes > room) return wanted->is_allocated;
  mock_control.buffer_bytes += wanted->bytes;
  return wanted->is_allocated = true;
}

cl_int use_buffer(cl_mem buffer) {
  pthread_mutex_lock(&lock);
  record *found = *place_of(buffer);
  bool is_there = !found || found->is_allocated || allocate(found);
  pthread_mutex_unlock(&lock);
  return is_there ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static void count_reference(cl_mem buffer, int change) {
  pthread_mutex_lock(&lock);
  record **place = place_of(buffer);
  record *found = *place;
  if (found && (found->references += change) == 0) {
    if (found->is_allocated) mock_control.buffer_bytes -= found->bytes;
    *place = found->next;
    free(found);
  }
  pthread_mutex_unlock(&lock);
}

static cl_int retain_buffer(cl_mem buffer) {
  count_reference(buffer, 1);
  return real->clRetainMemObject(buffer);
}

static cl_int release_buffer(cl_mem buffer) {
  count_reference(buffer, -1);
  return real->clReleaseMemObject(buffer);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *code) {
  *code = CL_INVALID_BUFFER_SIZE;
  if ((int64_t)bytes > largest_buffer_bytes()) return NULL;
  cl_mem buffer = real->clCreateBuffer(context, flags, bytes, host, code);
  if (!buffer || flags & CL_MEM_ALLOC_HOST_PTR) return buffer;
  record *fresh = malloc(sizeof *fresh);
  if (!fresh) abort();
  pthread_mutex_lock(&lock);
  *fresh = (record){buffer, (int64_t)bytes, 1, false, records};
  records = fresh;
  pthread_mutex_unlock(&lock);
  if (has("nvidia") || use_buffer(buffer) == CL_SUCCESS) return buffer;
  release_buffer(buffer);
  *code = CL_OUT_OF_RESOURCES;
  return NULL;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void *value) {
  cl_mem buffer = NULL;
  if (value && bytes == sizeof buffer) memcpy(&buffer, value, bytes);
  if (buffer && use_buffer(buffer) != CL_SUCCESS)
    argument_failure = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return real->clSetKernelArg(kernel, index, bytes, value);
}

cl_int take_argument_failure(void) {
  cl_int code = argument_failure;
  argument_failure = CL_SUCCESS;
  return code;
}

void wrap_memory(cl_icd_dispatch *table) {
  table->clCreateBuffer = create_buffer;
  table->clRetainMemObject = retain_buffer;
  table->clReleaseMemObject = release_buffer;
  table->clSetKernelArg = set_argument;
}
