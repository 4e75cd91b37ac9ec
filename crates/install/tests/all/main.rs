//! Installs tiny packages with the real pip and npm, from folders and loopback servers that the tests set up.

mod fixture;
mod javascript;
mod python;
