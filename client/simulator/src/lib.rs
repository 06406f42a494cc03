//! A Kubernetes cluster in virtual time, driven by podplan.
