#!/usr/bin/env bash
# Generates the stubs, and compiles and runs Play.java, with Debian's packages.
set -euo pipefail
cd "$(dirname "$0")"

jars=$(printf '/usr/share/java/%s.jar:' protobuf grpc-{api,context,core,netty,protobuf,protobuf-lite,stub} guava gson \
  geronimo-annotation-1.3-spec perfmark-api proto-google-common-protos \
  netty-{buffer,codec,codec-http,codec-http2,codec-socks,common,handler,handler-proxy,resolver,transport} \
  netty-transport-native-unix-common)build

mkdir -p build
protoc -I ../../proto --java_out=build --grpc-java_out=build --plugin=protoc-gen-grpc-java=/usr/bin/grpc_java_plugin \
  ../../proto/chessrules/v1/*.proto
javac -classpath "$jars" -d build build/io/chessrules/v1/*.java
javac -classpath "$jars" -d build -Xlint:all,-path -Werror Play.java
java -classpath "$jars" Play "$@"
