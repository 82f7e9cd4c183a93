/* A small kernel, and short cuts around the driver layer, for its tests. */
#include "kernels.h"

#include <stdio.h>

driver_block *block_new(size_t bytes, block_lifetime lifetime) {
  driver_block *block = NULL;
  assert_ok(driver_block_new(testing_device(), bytes, lifetime, &block));
  return block;
}

driver_program *affine_program(uint32_t factor) {
  char source[256];
  snprintf(source, sizeof source,
           "kernel __attribute__((reqd_work_group_size(1, 1, 1)))\n"
           "void affine(global uint *x, uint4 words) {\n"
           "  x += words.x + get_global_id(0);\n"
           "  *x = *x * %uu + words.y;\n"
           "}\n",
           factor);
  driver_program *program = NULL;
  assert_ok(driver_program_new(testing_device(), "affine", source, &program));
  return program;
}

cw_status affine_launch(driver_program *program, const driver_block *block, uint32_t addend,
                        double flops) {
  const uint32_t words[4] = {(uint32_t)(block->offset / sizeof(uint32_t)), addend};
  driver_launch launch = {.program = program,
                          .buffers = &block->buffer,
                          .words = words,
                          .buffer_count = 1,
                          .word_count = 4,
                          .global = {block->bytes / sizeof(uint32_t), 1, 1},
                          .local = {1, 1, 1},
                          .flops = flops};
  return driver_enqueue(cw_device_get(0), &launch);
}

void check_affine(uint32_t factor) {
  uint32_t word = 5;
  driver_program *program = affine_program(factor);
  driver_block *block = block_new(sizeof word, BLOCK_LASTING);
  assert_ok(driver_upload(testing_device(), block, 0, &word, sizeof word));
  assert_ok(affine_launch(program, block, 7, 0));
  assert_ok(driver_download(testing_device(), block, 0, &word, sizeof word));
  assert_int_equal(word, 5 * factor + 7);
  driver_block_release(testing_device(), block);
  driver_program_release(program);
}
