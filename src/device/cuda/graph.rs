//! CUDA graphs of kernels in a row, found again by their parameters.

use std::ops::Range;
use std::ptr;

use super::Gpu;
use super::api::KernelNode;
use super::driver::{Owned, call, get, outside_capture, own};
use super::queue::Start;
use crate::error::Result;

/// The most graphs for one stretch of a replay. Tensors that take turns need one for each arrangement.
const MOST_INSTANCES: usize = 4;

/// Kernels, each with the place of its parameter among some bytes.
type Launches = [(Start, Range<usize>)];

struct Instance {
    executable: Owned,
    /// Its nodes name those of the executable.
    _graph: Owned,
    nodes: Vec<Node>,
    parameters: Vec<u8>,
}

struct Node {
    handle: usize,
    function: usize,
    /// Its blocks, and the threads and the shared bytes of each.
    grid: [u32; 3],
}

#[derive(Default)]
pub(super) struct Instances(Vec<Instance>);

impl Instances {
    /// An executable graph that makes these launches: one that did before, one that nearly did, or
    /// a new one. There is none if the kernels differ from replay to replay. The context is current.
    pub fn find(
        &mut self,
        gpu: &Gpu,
        launches: &Launches,
        parameters: &[u8],
    ) -> Result<Option<usize>> {
        let alike =
            self.0.iter().enumerate().filter(|(_, instance)| instance.has_kernels(launches));
        let changes = |instance: &Instance| {
            (0..launches.len()).filter(|&k| instance.differs(k, launches, parameters)).count()
        };
        let nearest = alike.map(|(k, instance)| (changes(instance), k)).min();
        let has_room = self.0.len() < MOST_INSTANCES;
        let instance = match nearest {
            Some((0, k)) => &self.0[k],
            Some((changes, k)) if !has_room || changes <= launches.len() / 4 => {
                // One that is half changed would match what it does not do.
                self.0[k]
                    .update(gpu, launches, parameters)
                    .inspect_err(|_| drop(self.0.remove(k)))?;
                &self.0[k]
            }
            _ if has_room => {
                self.0.push(outside_capture(|| Instance::new(gpu, launches, parameters))?);
                &self.0[self.0.len() - 1]
            }
            _ => return Ok(None),
        };
        Ok(Some(instance.executable.handle))
    }
}

/// Calls `then` with the position and the description of each launch. Tickets count from 0.
fn each_node(
    gpu: &Gpu,
    launches: &Launches,
    parameters: &[u8],
    mut then: impl FnMut(usize, &KernelNode) -> Result<()>,
) -> Result<()> {
    let (home, mut ticket) = (gpu.home().0, 0usize);
    for (k, (kernel, at)) in launches.iter().enumerate() {
        let own =
            [parameters[at.clone()].as_ptr(), (&raw const home).cast(), (&raw const ticket).cast()];
        let node = KernelNode {
            function: kernel.function,
            grid: [kernel.blocks, 1, 1],
            block: [kernel.threads, 1, 1],
            shared_bytes: kernel.shared_bytes,
            parameters: own.as_ptr(),
            unused: [0; 3],
        };
        then(k, &node)?;
        ticket += usize::from(kernel.can_panic);
    }
    Ok(())
}

impl Instance {
    fn new(gpu: &Gpu, launches: &Launches, parameters: &[u8]) -> Result<Instance> {
        let mut nodes = Vec::<Node>::with_capacity(launches.len());
        // SAFETY: a recording keeps its handle, and so the context. The driver copies the parameters.
        unsafe {
            let graph = own!(gpu.context, cuGraphCreate(0), cuGraphDestroy)?;
            each_node(gpu, launches, parameters, |k, node| {
                let before = nodes.last().map_or(ptr::null(), |last| &raw const last.handle);
                let handle = get!(cuGraphAddKernelNode_v2(graph.handle, before, k.min(1), node))?;
                nodes.push(Node {
                    handle,
                    function: node.function,
                    grid: [node.grid[0], node.block[0], node.shared_bytes],
                });
                Ok(())
            })?;
            let executable = own!(
                gpu.context,
                cuGraphInstantiateWithFlags(graph.handle, 0),
                cuGraphExecDestroy
            )?;
            Ok(Instance { executable, _graph: graph, nodes, parameters: parameters.to_vec() })
        }
    }

    fn has_kernels(&self, launches: &Launches) -> bool {
        self.nodes
            .iter()
            .map(|node| node.function)
            .eq(launches.iter().map(|(kernel, _)| kernel.function))
    }

    /// Whether launch `k`, of the same kernel, has another grid or parameter.
    fn differs(&self, k: usize, launches: &Launches, parameters: &[u8]) -> bool {
        let (kernel, at) = &launches[k];
        self.nodes[k].grid != [kernel.blocks, kernel.threads, kernel.shared_bytes]
            || self.parameters[at.clone()] != parameters[at.clone()]
    }

    fn update(&mut self, gpu: &Gpu, launches: &Launches, parameters: &[u8]) -> Result<()> {
        each_node(gpu, launches, parameters, |k, node| {
            if self.differs(k, launches, parameters) {
                // SAFETY: the node is of this graph. Launches that are queued already keep what they had.
                unsafe {
                    call!(cuGraphExecKernelNodeSetParams_v2(
                        self.executable.handle,
                        self.nodes[k].handle,
                        node
                    ))?
                };
                self.nodes[k].grid = [node.grid[0], node.block[0], node.shared_bytes];
            }
            Ok(())
        })?;
        self.parameters.copy_from_slice(parameters);
        Ok(())
    }
}
