"""PyTorch, eager and compiled."""

import jobs
import torch


def measure():
    uniform = lambda shape: torch.rand(shape, device="cuda")
    arange = lambda end: torch.arange(end, device="cuda")
    cast = lambda x, dtype: x.to(dtype)
    new_event = lambda: torch.cuda.Event(enable_timing=True)
    for name, function, arguments in jobs.workloads(torch, uniform, arange, cast, torch.erf):
        versions = {"torch": torch.equal if name == "equals" else function}
        if name != "nonzero":
            versions["torch.compile"] = torch.compile(lambda *x, f=function: f(*x), dynamic=False)
        for program, version in versions.items():
            job = jobs.job_of(name, version, arguments)
            yield program, name, jobs.on_gpu(job, new_event, torch.cuda.Event.elapsed_time)
        torch.compiler.reset()
    torch.cuda.empty_cache()
