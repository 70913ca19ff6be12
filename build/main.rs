//! Generates code: from the schema, and the numbers of position keys.

#[cfg(feature = "server")]
mod json;
mod polyglot;
#[cfg(feature = "proto")]
mod schema;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("polyglot.rs"), polyglot::constants())?;
    #[cfg(feature = "proto")]
    {
        let schema = schema::read()?;
        schema::compile(&schema, &out)?;
        #[cfg(feature = "server")]
        json::compile(&schema, &out)?;
    }
    Ok(())
}
