// Follows the nodes that a communication call adds to a graph, so that each replay of them has its batch.
#pragma once

#include <cstdint>

namespace strait::cuda {

void follow_graph_nodes(void* subscriber);
// Takes the callbacks of Domain::kResource that the first has enabled.
void note_graph_node(uint32_t callback, const void* data);
// By the id in a kernel's record. 0 for none.
uint32_t batch_of_graph_node(uint64_t node);

}  // namespace strait::cuda
