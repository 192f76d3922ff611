//! The whole program, read on demand: from a symbol to its definition.

use std::collections::HashMap;

use anyhow::Result;
use object::Architecture;

use super::collect::Unit;
use super::names;
use crate::llvm::{Kind, Module, Value};

pub struct Program<'a> {
    /// The host's.
    pub architecture: Architecture,
    units: Vec<(Unit<'a>, Option<Module<'a>>)>,
    /// Which unit defines each symbol.
    homes: HashMap<String, usize>,
    /// The symbol of each stand-in, by its name in the runtime module.
    runtime: HashMap<String, String>,
}

impl<'a> Program<'a> {
    pub fn index(units: Vec<Unit<'a>>, architecture: Architecture) -> Result<Self> {
        let units = units.into_iter().map(|unit| (unit, None)).collect();
        let mut program =
            Program { architecture, units, homes: HashMap::new(), runtime: HashMap::new() };
        for k in 0..program.units.len() {
            let exports: Vec<String> = match &program.units[k].0.exports {
                Some(exports) => exports.iter().map(|&symbol| symbol.into()).collect(),
                None => {
                    let module = program.module(k)?;
                    let globals = [module.functions(), module.variables(), module.aliases()]
                        .into_iter()
                        .flatten();
                    globals
                        .filter(|global| !global.is_declaration() && !global.is_local())
                        .map(Value::name)
                        .collect()
                }
            };
            for symbol in exports {
                if symbol.contains("matx_gpu_kernels7runtime")
                    && let Some(name) = names::path(&symbol).strip_prefix(names::RUNTIME_PATH)
                {
                    program.runtime.insert(name.into(), symbol.clone());
                }
                program.homes.entry(symbol).or_insert(k);
            }
        }
        Ok(program)
    }

    fn module(&mut self, k: usize) -> Result<&Module<'a>> {
        let (unit, module) = &mut self.units[k];
        Ok(match module {
            Some(module) => module,
            None => module.insert(Module::open(unit.bitcode)?),
        })
    }

    /// The entry function of each kernel.
    pub fn entries(&mut self) -> Result<Vec<Value>> {
        let is_entry = |function: &Value| {
            let symbol = function.name();
            let named = |path: String| path.split("::<").next() == Some(names::ENTRY_PATH);
            symbol.contains("kernel_entry")
                && !function.is_declaration()
                && named(names::path(&symbol))
        };
        let mut entries = Vec::new();
        for k in 0..self.units.len() {
            if self.units[k].0.may_have_entries {
                entries.extend(self.module(k)?.functions().into_iter().filter(is_entry));
            }
        }
        Ok(entries)
    }

    /// The definition of a function, variable or alias, if the program has bitcode for it.
    pub fn definition(&mut self, global: Value) -> Result<Option<Value>> {
        match global.kind() {
            Kind::Alias => self.definition(global.aliasee()),
            Kind::Function | Kind::Variable if !global.is_declaration() => Ok(Some(global)),
            _ => self.symbol(&global.name()),
        }
    }

    /// The stand-in for a function of the C library, if there is one.
    pub fn stand_in(&mut self, name: &str) -> Result<Option<Value>> {
        match self.runtime.get(name).cloned() {
            Some(symbol) => self.symbol(&symbol),
            None => Ok(None),
        }
    }

    fn symbol(&mut self, name: &str) -> Result<Option<Value>> {
        let Some(&home) = self.homes.get(name) else { return Ok(None) };
        let module = self.module(home)?;
        match module.function(name).or(module.variable(name)).or(module.alias(name)) {
            Some(global) if !global.is_declaration() => self.definition(global),
            _ => Ok(None),
        }
    }
}
