//! The two well-known types that the schema uses. prost displays each as JSON spells it.

macro_rules! displayed {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, prost::Message)]
        pub(crate) struct $name {
            #[prost(int64, tag = "1")]
            seconds: i64,
            #[prost(int32, tag = "2")]
            nanos: i32,
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(&prost_types::$name { seconds: self.seconds, nanos: self.nanos })
            }
        }
    )+};
}

displayed!(Duration, Timestamp);
