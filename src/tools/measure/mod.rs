//! The tools that score answers against labels, and labels against each other.

pub mod ablation;
pub mod audit;
pub mod compare;
pub mod eval;
pub mod html;
pub mod outcome;
pub mod score;
pub mod statistics;
