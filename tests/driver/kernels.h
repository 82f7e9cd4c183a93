/* A small kernel, and short cuts around the driver layer, for its tests. */
#ifndef CW_TESTS_DRIVER_KERNELS_H
#define CW_TESTS_DRIVER_KERNELS_H

#include "driver/driver.h"
#include "support/testing.h"

driver_block *block_new(size_t bytes, block_lifetime lifetime);
/* A kernel that turns each word x into x * factor + addend. Each factor is its own source. */
driver_program *affine_program(uint32_t factor);
/* Runs it over a whole block, declaring `flops` of work. */
cw_status affine_launch(driver_program *program, const driver_block *block, uint32_t addend,
                        double flops);
/* Runs it on one word, and checks the result. */
void check_affine(uint32_t factor);

#endif
