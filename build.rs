//! Compiles `proto/` with a protobuf compiler written in Rust, so that building needs no protoc.

use std::{env, error::Error, fs, path::PathBuf};

use heck::ToSnakeCase;
use protox::prost_reflect::MessageDescriptor;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler
        .include_imports(true)
        .include_source_info(true)
        .open_files(["podplan/v1/planner.proto", "podplan/v1/kinds.proto"])?;

    // Reflection serves these bytes, comments included, so `grpcurl describe` is the API reference.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let pool = compiler.descriptor_pool();
    let messages = pool.all_messages().filter(|message| message.package_name() == "podplan.v1");
    let numbers: String = messages.filter(|message| message.parent_message().is_none()).map(field_numbers).collect();
    fs::write(out.join("numbers.rs"), numbers)?;

    tonic_prost_build::configure().btree_map(".").bytes(".").compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}

fn field_numbers(message: MessageDescriptor) -> String {
    let constants =
        message.fields().map(|field| format!("pub const {}: u32 = {};", field.name().to_uppercase(), field.number()));
    format!("pub mod {} {{ {} }}\n", message.name().to_snake_case(), constants.collect::<String>())
}
