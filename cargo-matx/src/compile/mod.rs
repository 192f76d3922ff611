//! The device compiler: from a program's host bitcode to the table of its kernels.
//!
//! [`compile_program`] and [`compile_kernel`] name the stages in order. Each has a file.

mod absolutes;
mod atomics;
mod bytes;
mod cache;
mod cheapen;
mod collect;
mod constants;
mod contracts;
mod counters;
mod embed;
mod explain;
mod finish;
mod host_assembly;
mod identify;
mod lower;
mod marks;
mod names;
mod narrow_stores;
mod optimise;
mod outline;
mod panics;
mod program;
mod provenance;
mod reads;
mod recursion;
mod saved;
mod signed_bytes;
mod spaces;
mod specialise;
mod substitute;
mod unanswered;
mod validate;
pub mod workers;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use matx_abi::{Kernel, Site, Variant};

pub use cache::Cache;
pub use collect::Inputs;
pub use embed::{put_table, table_object};

use crate::llvm::{self, Module, Target};
use crate::toolchain::Toolchain;
use outline::Lines;
use program::Program;

/// A program's device code.
#[derive(Default)]
pub struct Compiled {
    /// Each kernel, encoded, by its key.
    pub records: BTreeMap<u64, Vec<u8>>,
    /// What the user should hear: refusals, and failures of our own.
    pub warnings: Vec<String>,
}

impl Compiled {
    /// The table. It is never empty, which is how the library knows that we linked the program.
    pub fn table(&self) -> Vec<u8> {
        match self.records.is_empty() {
            true => encoded(&Kernel::default()),
            false => self.records.values().flatten().copied().collect(),
        }
    }
}

/// Stands for a refusal until [`explain`] has words for it.
const UNEXPLAINED: &str = "refused";

/// Compiles every kernel in the files that a program is linked from.
pub fn compile_program(inputs: &Inputs, toolchain: &Toolchain, cache: &Cache) -> Result<Compiled> {
    let units = collect::units(inputs)?;
    if !units.iter().any(|unit| unit.may_have_entries) {
        return Ok(Compiled::default());
    }
    llvm::load(&toolchain.llvm)?;
    let target = Target::new()?;
    let mut program = Program::index(units, toolchain.architecture())?;
    let entries = program.entries()?;

    // Without source lines, a kernel's bitcode is the same wherever its code moves in the file.
    let outlined = entries.iter().map(|&entry| {
        outline::outline(&mut program, &target, entry, Lines::Drop)
            .map(|module| module.to_bitcode())
    });
    let results = workers::compile_all(outlined.collect::<Result<_>>()?, &toolchain.llvm, cache)?;

    let (mut records, mut warnings) = (BTreeMap::new(), Vec::new());
    for (entry, result) in entries.into_iter().zip(results) {
        let mut record = match result {
            Ok(record) => record,
            Err(crash) => {
                // Its key is not known, so no launch finds this, but `cargo matx ptx` shows it.
                let key = warnings.len() as u64;
                records.insert(key, encoded(&Kernel { key, refusal: &crash, ..Kernel::default() }));
                warnings.push(crash);
                continue;
            }
        };
        let kernel = matx_abi::decode(&record)
            .and_then(|mut one| one.pop())
            .context("a cached kernel is damaged")?;
        let key = kernel.key;
        if kernel.refusal == UNEXPLAINED {
            let module = outline::outline(&mut program, &target, entry, Lines::Keep)?;
            // Code that is moved out of the branch around a repeated node would lose its line.
            for call in module.calls_of(names::HAS_TWIN) {
                call.replace(call.operand(0));
            }
            optimise::flatten(&module, &target)?;
            let refusal = explain::explain(&validate::problems(&module, &target), kernel.name);
            record = encoded(&Kernel { refusal: &refusal, ..kernel });
            warnings.push(refusal);
        }
        // Several crates may each have an instance of one kernel.
        records.entry(key).or_insert(record);
    }
    warnings.sort();
    warnings.dedup();
    Ok(Compiled { records, warnings })
}

/// Compiles one outlined kernel to its record in the table.
fn compile_kernel(module: Module, target: &Target) -> Result<Vec<u8>> {
    module.verify()?;
    optimise::flatten(&module, target)?;
    let identity = identify::identify(&module)?;
    let kernel = Kernel { key: identity.key, name: &identity.name, ..Kernel::default() };
    if !validate::problems(&module, target).is_empty() {
        return Ok(encoded(&Kernel { refusal: UNEXPLAINED, ..kernel }));
    }
    let loaded = reads::loaded_bytes(&module, target, identity.size);
    let reads = reads::take(&module, target, identity.size);
    let sites = panics::lower(&module, target, identity.key)?;
    let [twins, fixed] = marks::leave(&module, target);
    cheapen::cheapen(&module);
    let mut variants = Vec::new();
    for (guards, variant) in specialise::variants(module, target) {
        lower::lower(&variant, &identity)?;
        optimise::tighten(&variant, target)?;
        bytes::permute(&variant);
        let ptx = finish::emit(variant, target)?;
        variants.push((guards, unanswered::reduce(&absolutes::wrap(&narrow_stores::guard(&ptx)))));
    }
    Ok(encoded(&Kernel {
        variants: variants
            .iter()
            .map(|(guards, ptx)| Variant { guards: guards.clone(), ptx })
            .collect(),
        sites: sites.iter().map(|(message, location)| Site { message, location }).collect(),
        reads,
        loaded,
        twins,
        fixed,
        ..kernel
    }))
}

fn encoded(kernel: &Kernel) -> Vec<u8> {
    let mut record = Vec::new();
    matx_abi::encode(kernel, &mut record);
    record
}
