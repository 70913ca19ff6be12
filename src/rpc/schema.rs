//! The descriptors of every message that the server can read or write.

use std::sync::LazyLock;

use prost_reflect::DescriptorPool;

/// Our own schema, and those of the standard services and of error details.
pub(crate) const SCHEMAS: [&[u8]; 5] = [
    crate::proto::FILE_DESCRIPTOR_SET,
    tonic_health::pb::FILE_DESCRIPTOR_SET,
    tonic_types::pb::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
];

pub(crate) static SCHEMA: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let mut pool = DescriptorPool::new();
    for schema in SCHEMAS {
        // If one cannot be read, each call that needs it reports that.
        let _ = pool.decode_file_descriptor_set(schema);
    }
    pool
});
