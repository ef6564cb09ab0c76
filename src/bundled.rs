//! The bundled packs, which `build.rs` compiles so that no run has to.

use crate::ir::Program;

/// As [`Scrutiny::Errors`](crate::compiler::Scrutiny::Errors) gives it.
pub fn program() -> Program {
    postcard::from_bytes(include_bytes!(concat!(env!("OUT_DIR"), "/bundled.bin"))).expect("this build wrote it")
}
