//! The client against a small local server whose every reply a test can script.

mod link;
mod network;
mod registration;
mod rest;
mod server;
