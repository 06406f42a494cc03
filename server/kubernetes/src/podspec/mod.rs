//! Pod specs as Kubernetes and OpenKruise store, serialise and patch them.
