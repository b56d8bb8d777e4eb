// Runs tasks: one on a stream, or many as a CUDA graph.
//
// The graph is built node by node. Capturing a stream would be shorter, but while a capture is
// open, any thread that synchronises the device fails and makes the capture fail too.
#include "conv/bottleneck/bottleneck.cuh"
#include "conv/kernels.cuh"
#include "conv/stem/stem.cuh"

#include <stdlib.h>

namespace dnt {
namespace {

dnt_status dispatch(const dnt_task &task, Queue queue) {
    switch (task.kernel.family) {
    case DIRECT_KERNEL: return convolve_directly(Convolution(task), queue);
    case MMA_KERNEL:
        return (task.inputs[0].type == DNT_I8 ? convolve_int8_with_mma
                                              : convolve_with_mma)(Convolution(task), queue);
#ifdef DNT_WITH_HOPPER
    case WGMMA_KERNEL: return convolve_with_wgmma(task, queue);
    case HALO_KERNEL: return convolve_with_halos(task, queue);
#endif
    case DEPTHWISE_KERNEL: return convolve_depthwise(Convolution(task), queue);
    case FP32_KERNEL: return convolve_floats(Convolution(task), queue);
    case STEM_KERNEL: return run_stem(task, queue);
    case BOTTLENECK_KERNEL: return run_bottleneck(task, queue);
    case POOL_KERNEL: return pool(task, queue);
    case COMBINE_KERNEL: return combine(task, queue);
    default: return rearrange(task, queue);
    }
}

dnt_status run(const dnt_task *task, dnt_stream stream) {
    return dispatch(*task, stream);
}

// An edge for programmatic dependent launch lets a kernel start while the one before it ends.
// Graphs have had such edges since CUDA 12.3.
dnt_status add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
#if CUDART_VERSION >= 12030
    int driver;
    DNT_CUDA(cudaDriverGetVersion(&driver));
    cudaGraphEdgeData edge = {};
    if (current_card().code >= 90 && driver >= 12030) {
        edge.from_port = cudaGraphKernelNodePortProgrammatic;
        edge.type = cudaGraphDependencyTypeProgrammatic;
    }
#endif
#if CUDART_VERSION >= 13000
    DNT_CUDA(cudaGraphAddDependencies(graph, &from, &to, &edge, 1));
#elif CUDART_VERSION >= 12030
    DNT_CUDA(edge.type ? cudaGraphAddDependencies_v2(graph, &from, &to, &edge, 1)
                       : cudaGraphAddDependencies(graph, &from, &to, 1));
#else
    DNT_CUDA(cudaGraphAddDependencies(graph, &from, &to, 1));
#endif
    return DNT_OK;
}

dnt_status fill_graph(cudaGraph_t graph, const dnt_task *tasks, int count, cudaGraphNode_t *nodes) {
    for (int i = 0; i < count; i++) {
        DNT_TRY(dispatch(tasks[i], {graph, &nodes[i]}));
        for (int edge = 0; edge < tasks[i].dependency_count; edge++)
            DNT_TRY(add_edge(graph, nodes[tasks[i].dependencies[edge]], nodes[i]));
    }
    return DNT_OK;
}

dnt_status build(const dnt_task *tasks, int count, dnt_executable **executable) {
    RelaxedCapture relaxed;
    cudaGraph_t graph;
    DNT_CUDA(cudaGraphCreate(&graph, 0));
    auto *nodes = static_cast<cudaGraphNode_t *>(calloc(count + 1, sizeof(cudaGraphNode_t)));
    dnt_status status = nodes ? fill_graph(graph, tasks, count, nodes) : DNT_OUT_OF_MEMORY;
    cudaGraphExec_t made = nullptr;
    if (status == DNT_OK)
        status = check(cudaGraphInstantiateWithFlags(&made, graph, 0), "building a CUDA graph");
    *executable = reinterpret_cast<dnt_executable *>(made);
    free(nodes);
    cudaGraphDestroy(graph);
    return status;
}

dnt_status launch_graph(dnt_executable *executable, dnt_stream stream) {
    return check(cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(executable), stream),
                 "launching a CUDA graph");
}

void discard(dnt_executable *executable) {
    RelaxedCapture relaxed;
    cudaGraphExecDestroy(reinterpret_cast<cudaGraphExec_t>(executable));
}

} // namespace

const dnt_execution_table EXECUTION_TABLE = {run, build, launch_graph, discard};

} // namespace dnt
