// Ties the launches of PyTorch's backward pass to the Python line of their forward operator.
//
// Autograd numbers its nodes as the forward pass makes them, and runs them on threads that have no Python
// frames. So a launch notes its Python stack under the latest number, and a launch of the backward pass looks
// up that of the node which is running. No callback is given to PyTorch, since those cost every operator
// hundreds of nanoseconds. Readers find the operators' names in the native frames.
#pragma once

#include <cstdint>

namespace strait::pytorch {

// Once, when the GPU's runtime starts. It takes the loader's lock.
void look_for_library();
extern bool is_loaded;

// The Python stack for a launch, given that of its thread. Either may be 0 for none.
uint32_t stack_of_launch(uint32_t own_stack);

}  // namespace strait::pytorch
