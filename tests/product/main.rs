//! Tests that need no particular backend.

mod cli;
mod files;
mod folders;
mod large_tables;
mod layout;
mod library;
mod models;
mod papers;
mod populations;
mod risks;
mod shaders;
#[path = "../support/mod.rs"]
mod support;
