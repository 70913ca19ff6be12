//! `Serialize` for the schema's messages, by pbjson, so that the server can write replies as JSON.
//!
//! prost-reflect could write them with no generated code, but `ValidateMove` in JSON is 1.46× as fast this way.

use std::path::Path;

use protox::prost_reflect::DescriptorPool;

pub fn compile(schema: &protox::Compiler, out: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = pbjson_build::Builder::new();
    builder.register_descriptors(&schema.encode_file_descriptor_set())?.out_dir(out).emit_fields();
    builder.build(&[".chessrules"])?;

    // pbjson has no option to leave out its readers, which the server does not use.
    let generated = out.join("chessrules.v1.serde.rs");
    let readers_and_writers = std::fs::read_to_string(&generated)?;
    let mut code = String::new();
    for writer in readers_and_writers.split("impl").filter(|item| item.starts_with(" serde::Serialize")) {
        // Hidden, because the public messages make no promise of JSON.
        code += "#[doc(hidden)]\nimpl";
        code += &with_displayed_times(writer, &schema.descriptor_pool());
    }
    Ok(std::fs::write(generated, code)?)
}

/// pbjson expects its own `Duration` and `Timestamp`. The messages hold prost's, which are wrapped to be written.
fn with_displayed_times(writer: &str, schema: &DescriptorPool) -> String {
    let message = schema.all_messages().find(|message| writer.contains(&format!("{:?}", message.full_name())));
    let mut writer = writer.to_owned();
    for field in message.iter().flat_map(|message| message.fields()) {
        if field.kind().as_message().is_some_and(|held| held.package_name() == "google.protobuf") {
            let name = field.json_name();
            writer = writer.replace(&format!("({name:?}, v)"), &format!("({name:?}, &Displayed(v))"));
        }
    }
    writer
}
