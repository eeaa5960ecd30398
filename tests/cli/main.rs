//! Runs the real binary, each test in a folder of its own.

mod built_in;
mod checkpoints;
mod ciphers;
mod classify;
mod devices;
mod explain;
mod import;
mod lab;
mod page;
mod reproduce;
mod stages;
mod tables;
mod trail;
mod train;
