// SPDX-License-Identifier: GPL-3.0-or-later
// The table of one instruction set's kernels. The build compiles this file once for each.
#include "core/kernels/exp.h"
#include "core/kernels/gather.h"
#include "core/kernels/lists.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"
#include "core/kernels/scattered.h"
#include "core/kernels/segments.h"
#include "core/kernels/steps.h"

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define QUOTE_(name) #name
#define QUOTE(name) QUOTE_(name)

const sfit_kernels JOIN(sfit_kernels_, KERNEL) = {
    .name = QUOTE(KERNEL),
    .lanes = LANES,
    .product = product,
    .exp = exp_array,
    .log = log_array,
    .exp_rows = exp_rows,
    .exp_listed_rows = exp_listed_rows,
    .softmax_pairs = softmax_pairs,
    .gather = gather,
    .gather_scaled = gather_scaled,
    .sum_lists = sum_lists,
    .add_lists = add_lists,
    .normalize_rows = normalize_rows,
    .multiply_rows = multiply_rows,
    .add_products = add_products,
    .best_step = best_step,
    .best_steps = best_steps,
    .best_path = best_path,
    .scale_by_exp = scale_by_exp,
    .step_back = step_back,
    .scattered_product = scattered_product,
    .scattered_sums = scattered_sums,
    .sum_segments = sum_segments,
    .count_roles = count_roles,
    .dot = dot,
    .add_scaled = add_scaled,
};
