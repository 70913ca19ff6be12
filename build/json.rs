//! The server's own copy of the messages, which pbjson can write as JSON.
//!
//! The public ones hold prost's `Duration` and `Timestamp`, which it cannot.

use std::fmt::Write;
use std::path::Path;

pub fn compile(out: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let schema = crate::schema::read()?;
    let out = out.join("json");
    std::fs::create_dir_all(&out)?;
    let mut messages = tonic_prost_build::Config::new();
    messages.out_dir(&out).btree_map(["."]).disable_comments(["."]);
    messages.compile_well_known_types().extern_path(".google.protobuf", "crate::rpc::json::times");
    messages.compile_fds(schema.file_descriptor_set())?;
    let mut writers = pbjson_build::Builder::new();
    writers.register_descriptors(&schema.encode_file_descriptor_set())?.out_dir(&out).emit_fields();
    writers.build(&[".chessrules"])?;

    // Requests are read by prost-reflect, so pbjson's readers are left out.
    let generated = out.join("chessrules.v1.serde.rs");
    let both = std::fs::read_to_string(&generated)?;
    let mut code = both
        .split("impl")
        .filter(|item| item.starts_with(" serde::Serialize"))
        .fold(String::new(), |code, item| code + "impl" + item);
    code += "pub(super) fn writer_of(reply: &str) -> Option<super::Writer> { match reply {";
    for service in schema.descriptor_pool().services() {
        for reply in service.methods().map(|method| method.output()) {
            write!(code, "{:?} => Some(super::write_as::<{}>),", reply.full_name(), reply.name())?;
        }
    }
    Ok(std::fs::write(generated, code + "_ => None } }")?)
}
