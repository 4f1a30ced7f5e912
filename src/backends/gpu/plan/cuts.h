// How each kind of instruction is cut into jobs, and those into groups.
#pragma once

#include "backends/gpu/plan/job_list.h"

namespace samebits::detail::gpu {

// elements.cc
void add_map(JobList& list, Nest nest, int result_count, std::span<const Step> steps);
void add_elements(JobList& list, Routine routine, Nest nest);

// sums.cc
void add_reduction(JobList& list, Nest nest);
void add_product(JobList& list, Nest nest);
/// The terms of window 1 are subtrees.
void add_merge(JobList& list, Nest nest);

// sequences.cc
void add_sequence(JobList& list, Nest nest);
void add_scatter(JobList& list, Nest nest);

// matrices.cc
void add_matrix_work(JobList& list, const Nest& nest);

}  // namespace samebits::detail::gpu
