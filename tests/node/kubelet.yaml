apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
clusterDNS: [10.200.0.1]
clusterDomain: cluster.local
failSwapOn: false
oomScoreAdj: 0
# The disk is the machine's, and how full it is says nothing about the node.
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
