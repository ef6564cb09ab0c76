//! The bundled packs, which `build.rs` compiles so that no run has to.

use crate::interpreter::Executable;
use crate::ir::Program;

/// As [`Scrutiny::Errors`](crate::compiler::Scrutiny::Errors) gives it.
pub fn program() -> Executable {
    let blob = include_bytes!(concat!(env!("OUT_DIR"), "/bundled.bin"));
    postcard::from_bytes::<Program>(blob)
        .expect("this build wrote it")
        .into()
}
