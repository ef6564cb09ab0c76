//! From the text of a rule file to its tokens and its syntax tree. The tokens keep every byte, comments included, and
//! each node of the tree points into them.

pub mod ast;
mod diagnostic;
pub mod lexer;
mod parser;
mod source;

pub use diagnostic::{Code, Diagnostic};
pub use parser::parse;
pub use source::{FileId, Located, Location, Source, Sources};

/// The version of the language, with which every rule file starts.
pub const LANGUAGE_VERSION: &str = "1";

/// What one rule file may hold. They keep the compiler's time and stack bounded.
pub mod limits {
    pub const FILE_BYTES: usize = 4 << 20;
    /// Brackets inside brackets, and names defined through other names.
    pub const NESTING: usize = 32;
    pub const COLUMNS: usize = 16;
    /// The conditions and function calls of one rule.
    pub const RULE_STEPS: usize = 200;
    /// The elements of one pattern, once its named patterns are expanded.
    pub const PATTERN_SIZE: usize = 10_000;
    /// The pattern elements and word forms of a whole pack, whose number can be the product of its parts' sizes.
    pub const PACK_SIZE: usize = 10_000_000;
}
