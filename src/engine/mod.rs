//! Everything that runs once the rules are compiled. The interpreter and generated solvers share this folder, so it
//! imports nothing from the rest of the crate.
//!
//! An item flows through it in this order: [`corpus`] reads it, [`text`] splits it into tokens, [`solver`] picks a
//! route, [`layers`] fills the route's [`facts`] (with [`matcher`] and [`functions`]), [`verdict`] turns them into an
//! answer, and [`stream`] hands it back to the [`command`] in input order.

pub mod extract;
pub mod facts;
pub mod functions;
pub mod layers;
pub mod limits;
pub mod matcher;
pub mod profile;
pub mod solver;
pub mod tables;
pub mod text;
pub mod value;
pub mod verdict;
pub mod work;
