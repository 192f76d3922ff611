//! Giving the remaining markers their meaning on a GPU, and wrapping the body in a PTX kernel.

use anyhow::{Context, Result};
use matx_abi::twin::ON_AMPERE;

use super::identify::Identity;
use super::names;
use crate::llvm::{Attribute, Builder, Convention, Linkage, Module, Opcode, Type, Value};

// The address spaces that NVVM IR specifies.
const GLOBAL_SPACE: u32 = 1;
const SHARED_SPACE: u32 = 3;

pub fn lower(module: &Module, identity: &Identity) -> Result<()> {
    let body = module.function(names::BODY).context("the kernel has no body")?;
    for call in module.calls_of(names::HERE) {
        call.replace(body.parameter(1));
    }
    for call in module.calls_of(names::GLOBAL) {
        let pointer = Builder::before(call).cast(
            Opcode::IntToPtr,
            call.operand(0),
            Type::pointer_in(GLOBAL_SPACE),
        );
        replace_address(call, pointer);
    }
    textures(module);
    counting_barriers(module);
    matches(module);
    copies(module);
    shared_memory(module)?;
    wrap(module, body, identity)
}

/// Replaces a marker that gives an address, so that accesses through it know their address space.
fn replace_address(call: Value, pointer: Value) {
    let builder = Builder::before(call);
    let generic = builder.cast(Opcode::SpaceCast, pointer, Type::pointer());
    for user in call.users().into_iter().filter(|user| user.opcode() == Opcode::IntToPtr) {
        user.replace(generic);
    }
    call.replace(builder.cast(Opcode::PtrToInt, generic, call.ty()));
}

/// Spells out texture reads. NVPTX crashes on its own intrinsic if the handle comes through a phi.
fn textures(module: &Module) {
    for (axes, point, inputs) in [(2, "$5, $6", "f,f"), (3, "$5, $6, $7, $7", "f,f,f")] {
        for call in module.calls_of(&format!("llvm.nvvm.tex.unified.{axes}d.v4f32.f32")) {
            let text = format!("tex.{axes}d.v4.f32.f32 {{$0, $1, $2, $3}}, [$4, {{{point}}}];");
            let constraints = format!("=f,=f,=f,=f,l,{inputs}");
            let builder = Builder::before(call);
            call.replace(builder.pure_assembly(&text, &constraints, call.ty(), &call.arguments()));
        }
    }
}

/// Spells out the barrier that counts, whose intrinsic differs from one LLVM to the next.
fn counting_barriers(module: &Module) {
    let text = "{ .reg .pred %all; mov.pred %all, 1; barrier.red.popc.u32 $0, 0, %all; }";
    for call in module.calls_of(names::COUNT_THREADS) {
        let builder = Builder::before(call);
        let count = builder.ordered_assembly(text, "=r,~{memory}", Type::int(32), &[]);
        count.add_call_attribute(Attribute::flag("convergent"));
        call.replace(builder.resize(count, call.ty()));
    }
}

/// Spells out what a sort ranks its items with. Written in Rust, a match of bytes takes twice the instructions,
/// and the optimiser keeps in registers what is cheaper to compute afresh.
fn matches(module: &Module) {
    // From one register, the assembler sets all seven predicates at once, and may then fail for want of another.
    let vote = |bit: u32| {
        format!(
            "and.b32 %votes, {}, {}; setp.ne.u32 %set, %votes, 0; vote.sync.ballot.b32 %votes, %set, -1; \
             @!%set not.b32 %votes, %votes; and.b32 %same, %same, %votes; ",
            if bit < 4 { "$1" } else { "%high" },
            1 << (bit % 4)
        )
    };
    let votes: String = (0..8).map(vote).collect();
    let match_byte = format!(
        "{{ .reg .pred %set; .reg .b32 %votes, %same, %high; shr.u32 %high, $1, 4; \
         mov.b32 %same, -1; {votes}mov.b32 $0, %same; }}"
    );
    for (name, text) in [(names::MATCH_BYTE, &*match_byte), (names::AFRESH, "mov.b32 $0, $1;")] {
        for call in module.calls_of(name) {
            let (builder, half) = (Builder::before(call), Type::int(32));
            let result = builder.ordered_assembly(
                text,
                "=r,r",
                half,
                &[builder.resize(call.operand(0), half)],
            );
            result.add_call_attribute(Attribute::flag("convergent"));
            call.replace(builder.resize(result, call.ty()));
        }
    }
}

/// Spells out prefetches, and copies to shared memory. Before Ampere they go through registers, and are done at once.
fn copies(module: &Module) {
    let start =
        format!("{{ .reg .b32 %to; mov.u32 %to, {}; add.u32 %to, %to, $0;", names::LAUNCH_SHARED);
    let start = format!(
        "{start} .reg .b32 %w<4>; ld.global.v4.b32 {{%w0, %w1, %w2, %w3}}, [$1]; \
         st.shared.v4.b32 [%to], {{%w0, %w1, %w2, %w3}}; }}\
         {ON_AMPERE}{start} cp.async.cg.shared.global [%to], [$1], 16; }}"
    );
    for call in module.calls_of(names::START_COPY) {
        let builder = Builder::before(call);
        let operands = [builder.resize(call.operand(0), Type::int(32)), call.operand(1)];
        builder.ordered_assembly(&start, "r,l,~{memory}", Type::void(), &operands);
        call.replace(call.operand(0));
    }
    for call in module.calls_of(names::PREFETCH) {
        let text = "prefetch.global.L2 [$0];";
        Builder::before(call).ordered_assembly(text, "l", Type::void(), &[call.operand(0)]);
        call.replace(call.operand(0));
    }
    for call in module.calls_of(names::FINISH_COPIES) {
        let text = format!("{ON_AMPERE}cp.async.wait_all;");
        Builder::before(call).ordered_assembly(&text, "~{memory}", Type::void(), &[]);
        call.replace(call.operand(0));
    }
}

/// One block of shared memory, as large and as aligned as the greatest request. If all are for
/// nothing, the launch gives its size.
fn shared_memory(module: &Module) -> Result<()> {
    let calls = module.calls_of(names::SHARED);
    if calls.is_empty() {
        return Ok(());
    }
    let greatest =
        |k| calls.iter().try_fold(0, |most, call| Some(call.operand(k).as_int()?.max(most)));
    let (size, align) =
        greatest(0).zip(greatest(1)).context("the size of shared memory did not fold")?;
    let ty = Type::int(8).array(size as u64);
    let name = if size == 0 { names::LAUNCH_SHARED } else { "shared" };
    let memory = module.add_variable(name, ty, SHARED_SPACE);
    if size > 0 {
        memory.set_initializer(ty.undef());
        memory.set_linkage(Linkage::Internal);
    }
    memory.set_alignment(align as u32);
    calls.into_iter().for_each(|call| replace_address(call, memory));
    Ok(())
}

fn wrap(module: &Module, body: Value, identity: &Identity) -> Result<()> {
    let by_address = matx_abi::passed_by_address(identity.size as usize, identity.align as usize);
    let parameters =
        [Type::pointer_in(if by_address { GLOBAL_SPACE } else { 0 }), Type::int(64), Type::int(64)];
    let kernel =
        module.add_function(matx_abi::KERNEL_NAME.to_str()?, Type::void().function(&parameters));
    kernel.set_calling_convention(Convention::Kernel);
    kernel.add_flags(&["convergent", "nounwind"]);
    let mut threads = matx_abi::BLOCK_THREADS;
    for call in module.calls_of(names::ANY_BLOCK) {
        threads = matx_abi::MOST_BLOCK_THREADS;
        call.replace(call.operand(0));
    }
    kernel.add_attribute(Attribute::string("nvvm.maxntid", &threads.to_string()));
    for call in module.calls_of(names::ROOM) {
        let blocks = call.operand(0).as_int().context("the number of blocks did not fold")?;
        kernel.add_attribute(Attribute::string("nvvm.minctasm", &blocks.to_string()));
        call.replace(call.operand(0));
    }
    let describe = |attribute| kernel.add_parameter_attribute(0, attribute);
    describe(Attribute::number("align", identity.align));
    describe(Attribute::flag("noalias"));
    describe(Attribute::flag("readonly"));
    if !by_address {
        describe(Attribute::typed("byval", Type::int(8).array(identity.size)));
        // Without this, taking the parameter's address copies it to each thread's local memory.
        describe(Attribute::string("nvvm.grid_constant", ""));
        // The same, as LLVM 21 spells it. It counts parameters from 1.
        let first = Value::node_of(&[Type::int(32).constant(1)]);
        module.annotate(
            c"nvvm.annotations",
            Value::node_of(&[kernel, Value::text_node("grid_constant"), first]),
        );
    }
    let builder = Builder::at_end(kernel.append_block());
    let parameter = builder.cast(Opcode::SpaceCast, kernel.parameter(0), Type::pointer());
    builder.call(body, &[parameter, kernel.parameter(1), kernel.parameter(2)]);
    builder.return_void();
    body.set_linkage(Linkage::Internal);
    Ok(())
}
