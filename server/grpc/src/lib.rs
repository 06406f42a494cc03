//! The podplan gRPC server.
