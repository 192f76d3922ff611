//! The device compiler: from a program's host bitcode to the table of its kernels.
//!
//! [`compile_program`] and [`compile_kernel`] name the stages in order. Each has a file.

mod bytes;
mod cheapen;
mod collect;
mod constants;
mod contracts;
mod embed;
mod explain;
mod finish;
mod identify;
mod lower;
mod names;
mod narrow_stores;
mod optimise;
mod outline;
mod panics;
mod program;
mod provenance;
mod specialise;
mod substitute;
mod validate;
pub mod workers;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use matx_abi::{Kernel, Site, Variant};

pub use collect::Inputs;
pub use embed::table_object;

use crate::llvm::{self, Module, Target};
use outline::Lines;
use program::Program;

/// A program's device code.
#[derive(Default)]
pub struct Compiled {
    /// The encoded table.
    pub table: Vec<u8>,
    /// What the user should hear: refusals, and failures of our own.
    pub warnings: Vec<String>,
}

/// Stands for a refusal until [`explain`] has words for it.
const UNEXPLAINED: &str = "refused";

/// Compiles every kernel in the files that a program is linked from.
pub fn compile_program(inputs: &Inputs, llvm: &Path, cache: &Path) -> Result<Compiled> {
    let units = collect::units(inputs)?;
    if !units.iter().any(|unit| unit.may_have_entries) {
        return Ok(Compiled::default());
    }
    llvm::load(llvm)?;
    let target = Target::new()?;
    let mut program = Program::index(units)?;
    let entries = program.entries()?;

    // Without source lines, a kernel's bitcode is the same wherever its code moves in the file.
    let outlined = entries.iter().map(|&entry| {
        outline::outline(&mut program, &target, entry, Lines::Drop)
            .map(|module| module.to_bitcode())
    });
    let results = workers::compile_all(outlined.collect::<Result<_>>()?, llvm, cache)?;

    let (mut records, mut warnings) = (BTreeMap::new(), Vec::new());
    for (entry, result) in entries.into_iter().zip(results) {
        let mut record = match result {
            Ok(record) => record,
            Err(crash) => {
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
    Ok(Compiled { table: records.into_values().flatten().collect(), warnings })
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
    let sites = panics::lower(&module, target, identity.key)?;
    cheapen::cheapen(&module);
    let mut variants = Vec::new();
    for (guards, variant) in specialise::variants(module, target) {
        lower::lower(&variant, &identity)?;
        optimise::tighten(&variant, target)?;
        bytes::permute(&variant);
        variants.push((guards, narrow_stores::guard(&finish::emit(variant, target)?)));
    }
    Ok(encoded(&Kernel {
        variants: variants
            .iter()
            .map(|(guards, ptx)| Variant { guards: guards.clone(), ptx })
            .collect(),
        sites: sites.iter().map(|(message, location)| Site { message, location }).collect(),
        ..kernel
    }))
}

fn encoded(kernel: &Kernel) -> Vec<u8> {
    let mut record = Vec::new();
    matx_abi::encode(kernel, &mut record);
    record
}
