//! Tests that need no particular backend.

mod cli;
mod risks;
mod shaders;
#[path = "../support/mod.rs"]
mod support;
