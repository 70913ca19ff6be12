// The module's name and v1/ make up the go_package of the schema.
module chessrules

go 1.24

require (
	google.golang.org/grpc v1.64.1
	google.golang.org/protobuf v1.36.5
)
