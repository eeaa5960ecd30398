//! Runs the real binary, each test in a folder of its own.

mod attack;
mod built_in;
mod checkpoints;
mod ciphers;
mod classify;
mod damage;
mod data;
mod devices;
mod explain;
mod formats;
mod import;
mod lab;
mod page;
mod releases;
mod reproduce;
mod screen;
mod slurm;
mod stages;
mod sweep;
mod tables;
mod trail;
mod train;
