//! Giving a kernel's PTX the newer instructions of the GPU that is to run it.

use std::borrow::Cow;

use matx_abi::twin::ON_AMPERE;

/// The start of a body that first waits for the kernel before it to finish, and for what that wrote.
const WAITING_BODY: &str = "{\ngriddepcontrol.wait;\n";

/// The PTX for a GPU of this major compute capability.
pub(super) fn for_gpu(ptx: &str, major: usize) -> Cow<'_, str> {
    if major < 8 {
        return ptx.into();
    }
    let target = if major == 8 { ".target sm_80\n" } else { ".target sm_90\n" };
    // Textures and non-coherent loads are only promised to see what was written before a kernel started.
    let (waits, mut is_in_entry) =
        (major > 8 && !ptx.contains("tex.") && !ptx.contains(".nc."), false);
    let newer = |line| {
        is_in_entry |= str::contains(line, ".entry");
        match line.split_once(ON_AMPERE) {
            Some((_, newer)) => newer,
            None if line.starts_with(".target ") => target,
            None if line == "{\n" && std::mem::take(&mut is_in_entry) && waits => WAITING_BODY,
            None => line,
        }
    };
    ptx.split_inclusive('\n').map(newer).collect()
}

/// Whether a kernel waits for the one before it by itself, so that it may be started while that is finishing.
pub(super) fn waits_at_start(ptx: &str) -> bool {
    ptx.contains(WAITING_BODY)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(target: usize, body: &str) -> String {
        format!(".target sm_{target}\n.func f()\n{{\n}}\n.entry k()\n{{\n{body}\n}}\n")
    }

    #[test]
    fn only_a_newer_gpu_gets_newer_instructions() {
        let ptx = module(75, &format!("old;{ON_AMPERE}new;"));
        assert_eq!(for_gpu(&ptx, 7), ptx);
        assert_eq!(for_gpu(&ptx, 8), module(80, "new;"));
        assert_eq!(for_gpu(&ptx, 12), module(90, "griddepcontrol.wait;\nnew;"));
    }

    #[test]
    fn a_kernel_starts_early_only_if_all_its_reads_are_coherent() {
        let waits = |body, major| waits_at_start(&for_gpu(&module(75, body), major));
        assert!(waits("ld.global.b32", 9) && !waits("ld.global.b32", 8));
        assert!(!waits("tex.2d.v4.f32.f32", 9) && !waits("ld.global.nc.b32", 9));
    }
}
