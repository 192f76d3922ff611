//! Programs that must not compile, with what the compiler says of each.

/// Those in `compile_fail` would race, carry pointers or mislead unsafe code. Those in `mistakes` are a
/// newcomer's, and each message must stay short and name the cause.
#[test]
fn unsound_and_mistaken_programs_do_not_compile() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/compile_fail/*.rs");
    cases.compile_fail("tests/mistakes/*.rs");
}
