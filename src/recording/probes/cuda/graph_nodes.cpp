#include "recording/probes/cuda/graph_nodes.h"

#include <pthread.h>

#include "recording/probes/cuda/library.h"
#include "recording/probes/gpu/launches.h"
#include "recording/record/word_map.h"

namespace strait::cuda {
namespace {

constinit record::WordMap batches;  // by the node's id

uint64_t id_of(void* node) {
  uint64_t id = 0;
  return api.cuptiGetGraphNodeId(node, &id) == cupti::Result::kSuccess ? id : 0;
}

}  // namespace

void follow_graph_nodes(void* subscriber) {
  pthread_atfork(nullptr, nullptr, [] { batches.abandon(); });
  for (const uint32_t callback : {cupti::kNodeCreated, cupti::kNodeCloned}) {
    api.cuptiEnableCallback(1, subscriber, cupti::Domain::kResource, callback);
  }
}

// Instantiating a graph clones its nodes, and it is the clones that run.
void note_graph_node(uint32_t callback, const void* data) {
  const auto& graph =
      *static_cast<const cupti::GraphData*>(static_cast<const cupti::ResourceData*>(data)->details);
  const uint32_t batch = callback == cupti::kNodeCloned ? batch_of_graph_node(id_of(graph.original_node))
                                                        : gpu::batch_of_this_thread();
  if (const uint64_t id = batch != 0 ? id_of(graph.node) : 0) batches.set(id, batch);
}

uint32_t batch_of_graph_node(uint64_t node) {
  return node != 0 ? static_cast<uint32_t>(batches.get(node)) : 0;
}

}  // namespace strait::cuda
