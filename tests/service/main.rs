//! Tests through HTTP, against real server processes.

#[path = "../common/mod.rs"]
mod common;

mod access;
mod appending;
mod archives;
mod categories;
mod choosing;
mod cokriging;
mod contract;
mod crashes;
mod datasets;
mod demo;
mod dialects;
mod disk;
mod files;
mod fitting;
mod geography;
mod jobs;
mod large;
mod likelihoods;
mod limits;
#[cfg(target_os = "linux")]
mod memory;
mod names;
mod observing;
mod peers;
mod periods;
mod picking;
mod polygons;
mod predicting;
mod proxies;
mod rasters;
mod refusals;
mod results;
mod signal;
mod storage;
mod suggesting;
mod systems;
mod tiles;
mod times;
mod upgrading;
mod validating;
mod volumes;
mod warning;
