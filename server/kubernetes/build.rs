//! Names this build by its source, since a summary of a pod is right only for the code that made it.

use std::{
    error::Error,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=src");
    let mut hasher = DefaultHasher::new();
    for entry in WalkDir::new("src").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            fs::read(entry.path())?.hash(&mut hasher);
        }
    }
    println!("cargo:rustc-env=PODPLAN_SOURCE={:x}", hasher.finish());
    Ok(())
}
