//! Compiles `proto/` with protox, so that no `protoc` is needed, and works out the numbers of position keys.

#[cfg(feature = "server")]
#[path = "build/json.rs"]
mod json;
#[path = "build/polyglot.rs"]
mod polyglot;

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("polyglot.rs"), polyglot::constants())?;
    #[cfg(feature = "proto")]
    compile_schema(&out)?;
    Ok(())
}

#[cfg(feature = "proto")]
fn compile_schema(out: &std::path::Path) -> Result<(), Box<dyn Error>> {
    let mut schema = protox::Compiler::new(["proto"])?;
    schema.include_imports(true).include_source_info(true);
    schema.open_files(["chessrules/v1/rules_service.proto", "chessrules/v1/game_service.proto"])?;
    std::fs::write(out.join("descriptors.binpb"), schema.encode_file_descriptor_set())?;

    let mut messages = tonic_prost_build::Config::new();
    messages.enable_type_names().type_name_domain(["."], "type.googleapis.com");
    tonic_prost_build::configure()
        .build_server(false)
        .btree_map(".")
        .bytes(".")
        .type_attribute(".chessrules.v1.BatchResult.result", "#[allow(clippy::large_enum_variant)]")
        .compile_fds_with_config(schema.file_descriptor_set(), messages)?;

    // The servers are generated apart from the clients, because only they take the codec that checks requests.
    let codec = if cfg!(feature = "server") { "crate::rpc::RequestCodec" } else { "tonic_prost::ProstCodec" };
    std::fs::create_dir_all(out.join("servers"))?;
    tonic_prost_build::configure()
        .build_client(false)
        .generate_default_stubs(true)
        .codec_path(codec)
        .extern_path(".chessrules.v1", "crate::proto")
        .out_dir(out.join("servers"))
        .compile_fds(schema.file_descriptor_set())?;

    #[cfg(feature = "server")]
    json::compile(&schema, out)?;
    Ok(())
}
