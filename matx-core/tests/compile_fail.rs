//! Programs that would race, carry pointers or mislead unsafe code, and so must not compile.

#[test]
fn unsound_programs_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
