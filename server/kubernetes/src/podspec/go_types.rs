//! The Go types behind a pod in Kubernetes 1.32 to 1.37 (`k8s.io/api/core/v1`), and OpenKruise's sidecar container.
//!
//! Fields are in declaration order, with inlined structs spelled out. A field is `omitempty` unless it is `Always`.
//! Fields newer than 1.34 are `Opaque` and last, so that they are hashed as they are written.

use super::schema::Kind::{
    self, Always, Extended, Flag, Int32, Int64, IntOrString, Keyed, List, Map, Opaque, Ptr, Quantity, Struct, Text,
    TextSet, Time,
};

macro_rules! fields {
    ($($field:ident: $kind:expr),* $(,)?) => { &[$((stringify!($field), $kind)),*] };
}

macro_rules! structs {
    ($($name:ident { $($fields:tt)* })*) => { $(pub(super) const $name: Kind = Struct(fields! { $($fields)* });)* };
}

// Metadata
structs! {
    OBJECT_META {
        name: Text, generateName: Text, namespace: Text, selfLink: Text, uid: Text, resourceVersion: Text,
        generation: Int64, creationTimestamp: Time, deletionTimestamp: Ptr(&Time),
        deletionGracePeriodSeconds: Ptr(&Int64), labels: Map(&Text), annotations: Map(&Text),
        ownerReferences: Keyed("uid", &OWNER_REFERENCE), finalizers: TextSet,
        managedFields: List(&MANAGED_FIELDS_ENTRY),
    }
    OWNER_REFERENCE {
        apiVersion: Always(&Text), kind: Always(&Text), name: Always(&Text), uid: Always(&Text), controller: Ptr(&Flag),
        blockOwnerDeletion: Ptr(&Flag),
    }
    MANAGED_FIELDS_ENTRY {
        manager: Text, operation: Text, apiVersion: Text, time: Ptr(&Time), fieldsType: Text, fieldsV1: Ptr(&Opaque),
        subresource: Text,
    }
}

// Containers
structs! {
    CONTAINER {
        name: Always(&Text), image: Text, command: List(&Text), args: List(&Text), workingDir: Text,
        ports: Keyed("containerPort", &CONTAINER_PORT), envFrom: List(&ENV_FROM_SOURCE), env: Keyed("name", &ENV_VAR),
        resources: RESOURCE_REQUIREMENTS, resizePolicy: List(&CONTAINER_RESIZE_POLICY), restartPolicy: Ptr(&Text),
        restartPolicyRules: List(&CONTAINER_RESTART_RULE), volumeMounts: Keyed("mountPath", &VOLUME_MOUNT),
        volumeDevices: Keyed("devicePath", &VOLUME_DEVICE), livenessProbe: Ptr(&PROBE), readinessProbe: Ptr(&PROBE),
        startupProbe: Ptr(&PROBE), lifecycle: Ptr(&LIFECYCLE), terminationMessagePath: Text,
        terminationMessagePolicy: Text, imagePullPolicy: Text, securityContext: Ptr(&SECURITY_CONTEXT), stdin: Flag,
        stdinOnce: Flag, tty: Flag,
    }
    CONTAINER_PORT { name: Text, hostPort: Int32, containerPort: Always(&Int32), protocol: Text, hostIP: Text }
    ENV_FROM_SOURCE { prefix: Text, configMapRef: Ptr(&CONFIG_MAP_ENV_SOURCE), secretRef: Ptr(&SECRET_ENV_SOURCE) }
    CONFIG_MAP_ENV_SOURCE { name: Text, optional: Ptr(&Flag) }
    SECRET_ENV_SOURCE { name: Text, optional: Ptr(&Flag) }
    ENV_VAR { name: Always(&Text), value: Text, valueFrom: Ptr(&ENV_VAR_SOURCE) }
    ENV_VAR_SOURCE {
        fieldRef: Ptr(&OBJECT_FIELD_SELECTOR), resourceFieldRef: Ptr(&RESOURCE_FIELD_SELECTOR),
        configMapKeyRef: Ptr(&CONFIG_MAP_KEY_SELECTOR), secretKeyRef: Ptr(&SECRET_KEY_SELECTOR),
        fileKeyRef: Ptr(&FILE_KEY_SELECTOR),
    }
    OBJECT_FIELD_SELECTOR { apiVersion: Text, fieldPath: Always(&Text) }
    RESOURCE_FIELD_SELECTOR { containerName: Text, resource: Always(&Text), divisor: Quantity }
    CONFIG_MAP_KEY_SELECTOR { name: Text, key: Always(&Text), optional: Ptr(&Flag) }
    SECRET_KEY_SELECTOR { name: Text, key: Always(&Text), optional: Ptr(&Flag) }
    FILE_KEY_SELECTOR { volumeName: Always(&Text), path: Always(&Text), key: Always(&Text), optional: Ptr(&Flag) }
    RESOURCE_REQUIREMENTS { limits: Map(&Quantity), requests: Map(&Quantity), claims: List(&RESOURCE_CLAIM) }
    RESOURCE_CLAIM { name: Always(&Text), request: Text }
    CONTAINER_RESIZE_POLICY { resourceName: Always(&Text), restartPolicy: Always(&Text) }
    CONTAINER_RESTART_RULE { action: Text, exitCodes: Ptr(&CONTAINER_RESTART_RULE_ON_EXIT_CODES) }
    CONTAINER_RESTART_RULE_ON_EXIT_CODES { operator: Text, values: List(&Int32) }
    VOLUME_MOUNT {
        name: Always(&Text), readOnly: Flag, recursiveReadOnly: Ptr(&Text), mountPath: Always(&Text), subPath: Text,
        mountPropagation: Ptr(&Text), subPathExpr: Text, bindMountOptions: Opaque,
    }
    VOLUME_DEVICE { name: Always(&Text), devicePath: Always(&Text) }
    PROBE {
        exec: Ptr(&EXEC_ACTION), httpGet: Ptr(&HTTP_GET_ACTION), tcpSocket: Ptr(&TCP_SOCKET_ACTION),
        grpc: Ptr(&GRPC_ACTION), initialDelaySeconds: Int32, timeoutSeconds: Int32, periodSeconds: Int32,
        successThreshold: Int32, failureThreshold: Int32, terminationGracePeriodSeconds: Ptr(&Int64),
    }
    EXEC_ACTION { command: List(&Text) }
    HTTP_GET_ACTION {
        path: Text, port: Always(&IntOrString), host: Text, scheme: Text, httpHeaders: List(&HTTP_HEADER),
        protocol: Opaque,
    }
    HTTP_HEADER { name: Always(&Text), value: Always(&Text) }
    TCP_SOCKET_ACTION { port: Always(&IntOrString), host: Text }
    GRPC_ACTION { port: Always(&Int32), service: Always(&Ptr(&Text)), mode: Opaque }
    LIFECYCLE { postStart: Ptr(&LIFECYCLE_HANDLER), preStop: Ptr(&LIFECYCLE_HANDLER), stopSignal: Ptr(&Text) }
    LIFECYCLE_HANDLER {
        exec: Ptr(&EXEC_ACTION), httpGet: Ptr(&HTTP_GET_ACTION), tcpSocket: Ptr(&TCP_SOCKET_ACTION),
        sleep: Ptr(&SLEEP_ACTION),
    }
    SLEEP_ACTION { seconds: Always(&Int64) }
    SECURITY_CONTEXT {
        capabilities: Ptr(&CAPABILITIES), privileged: Ptr(&Flag), seLinuxOptions: Ptr(&SELINUX_OPTIONS),
        windowsOptions: Ptr(&WINDOWS_SECURITY_CONTEXT_OPTIONS), runAsUser: Ptr(&Int64), runAsGroup: Ptr(&Int64),
        runAsNonRoot: Ptr(&Flag), readOnlyRootFilesystem: Ptr(&Flag), allowPrivilegeEscalation: Ptr(&Flag),
        procMount: Ptr(&Text), seccompProfile: Ptr(&SECCOMP_PROFILE), appArmorProfile: Ptr(&APP_ARMOR_PROFILE),
    }
    CAPABILITIES { add: List(&Text), drop: List(&Text) }
    SELINUX_OPTIONS { user: Text, role: Text, type: Text, level: Text }
    WINDOWS_SECURITY_CONTEXT_OPTIONS {
        gmsaCredentialSpecName: Ptr(&Text), gmsaCredentialSpec: Ptr(&Text), runAsUserName: Ptr(&Text),
        hostProcess: Ptr(&Flag),
    }
    SECCOMP_PROFILE { type: Always(&Text), localhostProfile: Ptr(&Text) }
    APP_ARMOR_PROFILE { type: Always(&Text), localhostProfile: Ptr(&Text) }
}

// Volumes
structs! {
    VOLUME {
        name: Always(&Text), hostPath: Ptr(&HOST_PATH_VOLUME_SOURCE), emptyDir: Ptr(&EMPTY_DIR_VOLUME_SOURCE),
        gcePersistentDisk: Ptr(&GCE_PERSISTENT_DISK_VOLUME_SOURCE),
        awsElasticBlockStore: Ptr(&AWS_ELASTIC_BLOCK_STORE_VOLUME_SOURCE), gitRepo: Ptr(&GIT_REPO_VOLUME_SOURCE),
        secret: Ptr(&SECRET_VOLUME_SOURCE), nfs: Ptr(&NFS_VOLUME_SOURCE), iscsi: Ptr(&ISCSI_VOLUME_SOURCE),
        glusterfs: Ptr(&GLUSTERFS_VOLUME_SOURCE), persistentVolumeClaim: Ptr(&PERSISTENT_VOLUME_CLAIM_VOLUME_SOURCE),
        rbd: Ptr(&RBD_VOLUME_SOURCE), flexVolume: Ptr(&FLEX_VOLUME_SOURCE), cinder: Ptr(&CINDER_VOLUME_SOURCE),
        cephfs: Ptr(&CEPHFS_VOLUME_SOURCE), flocker: Ptr(&FLOCKER_VOLUME_SOURCE),
        downwardAPI: Ptr(&DOWNWARD_API_VOLUME_SOURCE), fc: Ptr(&FC_VOLUME_SOURCE),
        azureFile: Ptr(&AZURE_FILE_VOLUME_SOURCE), configMap: Ptr(&CONFIG_MAP_VOLUME_SOURCE),
        vsphereVolume: Ptr(&VSPHERE_VIRTUAL_DISK_VOLUME_SOURCE), quobyte: Ptr(&QUOBYTE_VOLUME_SOURCE),
        azureDisk: Ptr(&AZURE_DISK_VOLUME_SOURCE), photonPersistentDisk: Ptr(&PHOTON_PERSISTENT_DISK_VOLUME_SOURCE),
        projected: Ptr(&PROJECTED_VOLUME_SOURCE), portworxVolume: Ptr(&PORTWORX_VOLUME_SOURCE),
        scaleIO: Ptr(&SCALE_IO_VOLUME_SOURCE), storageos: Ptr(&STORAGEOS_VOLUME_SOURCE), csi: Ptr(&CSI_VOLUME_SOURCE),
        ephemeral: Ptr(&EPHEMERAL_VOLUME_SOURCE), image: Ptr(&IMAGE_VOLUME_SOURCE),
    }
    HOST_PATH_VOLUME_SOURCE { path: Always(&Text), type: Ptr(&Text) }
    EMPTY_DIR_VOLUME_SOURCE { medium: Text, sizeLimit: Ptr(&Quantity), mode: Opaque }
    GCE_PERSISTENT_DISK_VOLUME_SOURCE { pdName: Always(&Text), fsType: Text, partition: Int32, readOnly: Flag }
    AWS_ELASTIC_BLOCK_STORE_VOLUME_SOURCE { volumeID: Always(&Text), fsType: Text, partition: Int32, readOnly: Flag }
    GIT_REPO_VOLUME_SOURCE { repository: Always(&Text), revision: Text, directory: Text }
    SECRET_VOLUME_SOURCE {
        secretName: Text, items: List(&KEY_TO_PATH), defaultMode: Ptr(&Int32), optional: Ptr(&Flag),
        defaultUser: Opaque,
    }
    KEY_TO_PATH { key: Always(&Text), path: Always(&Text), mode: Ptr(&Int32), user: Opaque }
    NFS_VOLUME_SOURCE { server: Always(&Text), path: Always(&Text), readOnly: Flag }
    ISCSI_VOLUME_SOURCE {
        targetPortal: Always(&Text), iqn: Always(&Text), lun: Always(&Int32), iscsiInterface: Text, fsType: Text,
        readOnly: Flag, portals: List(&Text), chapAuthDiscovery: Flag, chapAuthSession: Flag,
        secretRef: Ptr(&LOCAL_OBJECT_REFERENCE), initiatorName: Ptr(&Text),
    }
    LOCAL_OBJECT_REFERENCE { name: Text }
    GLUSTERFS_VOLUME_SOURCE { endpoints: Always(&Text), path: Always(&Text), readOnly: Flag }
    PERSISTENT_VOLUME_CLAIM_VOLUME_SOURCE { claimName: Always(&Text), readOnly: Flag }
    RBD_VOLUME_SOURCE {
        monitors: Always(&List(&Text)), image: Always(&Text), fsType: Text, pool: Text, user: Text, keyring: Text,
        secretRef: Ptr(&LOCAL_OBJECT_REFERENCE), readOnly: Flag,
    }
    FLEX_VOLUME_SOURCE {
        driver: Always(&Text), fsType: Text, secretRef: Ptr(&LOCAL_OBJECT_REFERENCE), readOnly: Flag,
        options: Map(&Text),
    }
    CINDER_VOLUME_SOURCE {
        volumeID: Always(&Text), fsType: Text, readOnly: Flag, secretRef: Ptr(&LOCAL_OBJECT_REFERENCE),
    }
    CEPHFS_VOLUME_SOURCE {
        monitors: Always(&List(&Text)), path: Text, user: Text, secretFile: Text,
        secretRef: Ptr(&LOCAL_OBJECT_REFERENCE), readOnly: Flag,
    }
    FLOCKER_VOLUME_SOURCE { datasetName: Text, datasetUUID: Text }
    DOWNWARD_API_VOLUME_SOURCE { items: List(&DOWNWARD_API_VOLUME_FILE), defaultMode: Ptr(&Int32), defaultUser: Opaque }
    DOWNWARD_API_VOLUME_FILE {
        path: Always(&Text), fieldRef: Ptr(&OBJECT_FIELD_SELECTOR), resourceFieldRef: Ptr(&RESOURCE_FIELD_SELECTOR),
        mode: Ptr(&Int32), user: Opaque,
    }
    FC_VOLUME_SOURCE { targetWWNs: List(&Text), lun: Ptr(&Int32), fsType: Text, readOnly: Flag, wwids: List(&Text) }
    AZURE_FILE_VOLUME_SOURCE { secretName: Always(&Text), shareName: Always(&Text), readOnly: Flag }
    CONFIG_MAP_VOLUME_SOURCE {
        name: Text, items: List(&KEY_TO_PATH), defaultMode: Ptr(&Int32), optional: Ptr(&Flag), defaultUser: Opaque,
    }
    VSPHERE_VIRTUAL_DISK_VOLUME_SOURCE {
        volumePath: Always(&Text), fsType: Text, storagePolicyName: Text, storagePolicyID: Text,
    }
    QUOBYTE_VOLUME_SOURCE {
        registry: Always(&Text), volume: Always(&Text), readOnly: Flag, user: Text, group: Text, tenant: Text,
    }
    AZURE_DISK_VOLUME_SOURCE {
        diskName: Always(&Text), diskURI: Always(&Text), cachingMode: Ptr(&Text), fsType: Ptr(&Text),
        readOnly: Ptr(&Flag), kind: Ptr(&Text),
    }
    PHOTON_PERSISTENT_DISK_VOLUME_SOURCE { pdID: Always(&Text), fsType: Text }
    PROJECTED_VOLUME_SOURCE {
        sources: Always(&List(&VOLUME_PROJECTION)), defaultMode: Ptr(&Int32), defaultUser: Opaque,
    }
    VOLUME_PROJECTION {
        secret: Ptr(&SECRET_PROJECTION), downwardAPI: Ptr(&DOWNWARD_API_PROJECTION),
        configMap: Ptr(&CONFIG_MAP_PROJECTION), serviceAccountToken: Ptr(&SERVICE_ACCOUNT_TOKEN_PROJECTION),
        clusterTrustBundle: Ptr(&CLUSTER_TRUST_BUNDLE_PROJECTION), podCertificate: Ptr(&POD_CERTIFICATE_PROJECTION),
    }
    SECRET_PROJECTION { name: Text, items: List(&KEY_TO_PATH), optional: Ptr(&Flag) }
    DOWNWARD_API_PROJECTION { items: List(&DOWNWARD_API_VOLUME_FILE) }
    CONFIG_MAP_PROJECTION { name: Text, items: List(&KEY_TO_PATH), optional: Ptr(&Flag) }
    SERVICE_ACCOUNT_TOKEN_PROJECTION {
        audience: Text, expirationSeconds: Ptr(&Int64), path: Always(&Text), user: Opaque,
    }
    CLUSTER_TRUST_BUNDLE_PROJECTION {
        name: Ptr(&Text), signerName: Ptr(&Text), labelSelector: Ptr(&LABEL_SELECTOR), optional: Ptr(&Flag),
        path: Always(&Text), user: Opaque,
    }
    LABEL_SELECTOR { matchLabels: Map(&Text), matchExpressions: List(&LABEL_SELECTOR_REQUIREMENT) }
    LABEL_SELECTOR_REQUIREMENT { key: Always(&Text), operator: Always(&Text), values: List(&Text) }
    POD_CERTIFICATE_PROJECTION {
        signerName: Text, keyType: Text, maxExpirationSeconds: Ptr(&Int32), credentialBundlePath: Text, keyPath: Text,
        certificateChainPath: Text, user: Opaque, userAnnotations: Opaque,
    }
    PORTWORX_VOLUME_SOURCE { volumeID: Always(&Text), fsType: Text, readOnly: Flag }
    SCALE_IO_VOLUME_SOURCE {
        gateway: Always(&Text), system: Always(&Text), secretRef: Always(&Ptr(&LOCAL_OBJECT_REFERENCE)),
        sslEnabled: Flag, protectionDomain: Text, storagePool: Text, storageMode: Text, volumeName: Text, fsType: Text,
        readOnly: Flag,
    }
    STORAGEOS_VOLUME_SOURCE {
        volumeName: Text, volumeNamespace: Text, fsType: Text, readOnly: Flag, secretRef: Ptr(&LOCAL_OBJECT_REFERENCE),
    }
    CSI_VOLUME_SOURCE {
        driver: Always(&Text), readOnly: Ptr(&Flag), fsType: Ptr(&Text), volumeAttributes: Map(&Text),
        nodePublishSecretRef: Ptr(&LOCAL_OBJECT_REFERENCE),
    }
    EPHEMERAL_VOLUME_SOURCE { volumeClaimTemplate: Ptr(&PERSISTENT_VOLUME_CLAIM_TEMPLATE) }
    PERSISTENT_VOLUME_CLAIM_TEMPLATE { metadata: OBJECT_META, spec: Always(&PERSISTENT_VOLUME_CLAIM_SPEC) }
    PERSISTENT_VOLUME_CLAIM_SPEC {
        accessModes: List(&Text), selector: Ptr(&LABEL_SELECTOR), resources: VOLUME_RESOURCE_REQUIREMENTS,
        volumeName: Text, storageClassName: Ptr(&Text), volumeMode: Ptr(&Text),
        dataSource: Ptr(&TYPED_LOCAL_OBJECT_REFERENCE), dataSourceRef: Ptr(&TYPED_OBJECT_REFERENCE),
        volumeAttributesClassName: Ptr(&Text),
    }
    PERSISTENT_VOLUME_CLAIM {
        kind: Text, apiVersion: Text, metadata: OBJECT_META, spec: PERSISTENT_VOLUME_CLAIM_SPEC, status: Opaque,
    }
    VOLUME_RESOURCE_REQUIREMENTS { limits: Map(&Quantity), requests: Map(&Quantity) }
    TYPED_LOCAL_OBJECT_REFERENCE { apiGroup: Always(&Ptr(&Text)), kind: Always(&Text), name: Always(&Text) }
    TYPED_OBJECT_REFERENCE {
        apiGroup: Always(&Ptr(&Text)), kind: Always(&Text), name: Always(&Text), namespace: Ptr(&Text),
    }
    IMAGE_VOLUME_SOURCE { reference: Text, pullPolicy: Text }
}

// Pods
structs! {
    POD_TEMPLATE_SPEC { metadata: OBJECT_META, spec: POD_SPEC }
    POD_SPEC {
        volumes: Keyed("name", &VOLUME), initContainers: Keyed("name", &CONTAINER),
        containers: Always(&Keyed("name", &CONTAINER)), ephemeralContainers: Keyed("name", &EPHEMERAL_CONTAINER),
        restartPolicy: Text, terminationGracePeriodSeconds: Ptr(&Int64), activeDeadlineSeconds: Ptr(&Int64),
        dnsPolicy: Text, nodeSelector: Map(&Text), serviceAccountName: Text, serviceAccount: Text,
        automountServiceAccountToken: Ptr(&Flag), nodeName: Text, hostNetwork: Flag, hostPID: Flag, hostIPC: Flag,
        shareProcessNamespace: Ptr(&Flag), securityContext: Ptr(&POD_SECURITY_CONTEXT),
        imagePullSecrets: Keyed("name", &LOCAL_OBJECT_REFERENCE), hostname: Text, subdomain: Text,
        affinity: Ptr(&AFFINITY), schedulerName: Text, tolerations: List(&TOLERATION),
        hostAliases: Keyed("ip", &HOST_ALIAS), priorityClassName: Text, priority: Ptr(&Int32),
        dnsConfig: Ptr(&POD_DNS_CONFIG), readinessGates: List(&POD_READINESS_GATE), runtimeClassName: Ptr(&Text),
        enableServiceLinks: Ptr(&Flag), preemptionPolicy: Ptr(&Text), overhead: Map(&Quantity),
        topologySpreadConstraints: Keyed("topologyKey", &TOPOLOGY_SPREAD_CONSTRAINT), setHostnameAsFQDN: Ptr(&Flag),
        os: Ptr(&POD_OS), hostUsers: Ptr(&Flag), schedulingGates: Keyed("name", &POD_SCHEDULING_GATE),
        resourceClaims: Keyed("name", &POD_RESOURCE_CLAIM), resources: Ptr(&RESOURCE_REQUIREMENTS),
        hostnameOverride: Ptr(&Text), evictionResponders: Opaque, schedulingGroup: Opaque, workloadRef: Opaque,
    }
    POD_SECURITY_CONTEXT {
        seLinuxOptions: Ptr(&SELINUX_OPTIONS), windowsOptions: Ptr(&WINDOWS_SECURITY_CONTEXT_OPTIONS),
        runAsUser: Ptr(&Int64), runAsGroup: Ptr(&Int64), runAsNonRoot: Ptr(&Flag), supplementalGroups: List(&Int64),
        supplementalGroupsPolicy: Ptr(&Text), fsGroup: Ptr(&Int64), sysctls: List(&SYSCTL),
        fsGroupChangePolicy: Ptr(&Text), seccompProfile: Ptr(&SECCOMP_PROFILE),
        appArmorProfile: Ptr(&APP_ARMOR_PROFILE), seLinuxChangePolicy: Ptr(&Text),
    }
    SYSCTL { name: Always(&Text), value: Always(&Text) }
    AFFINITY {
        nodeAffinity: Ptr(&NODE_AFFINITY), podAffinity: Ptr(&POD_AFFINITY), podAntiAffinity: Ptr(&POD_ANTI_AFFINITY),
    }
    NODE_AFFINITY {
        requiredDuringSchedulingIgnoredDuringExecution: Ptr(&NODE_SELECTOR),
        preferredDuringSchedulingIgnoredDuringExecution: List(&PREFERRED_SCHEDULING_TERM),
    }
    NODE_SELECTOR { nodeSelectorTerms: Always(&List(&NODE_SELECTOR_TERM)) }
    NODE_SELECTOR_TERM {
        matchExpressions: List(&NODE_SELECTOR_REQUIREMENT), matchFields: List(&NODE_SELECTOR_REQUIREMENT),
    }
    NODE_SELECTOR_REQUIREMENT { key: Always(&Text), operator: Always(&Text), values: List(&Text) }
    PREFERRED_SCHEDULING_TERM { weight: Always(&Int32), preference: Always(&NODE_SELECTOR_TERM) }
    POD_AFFINITY {
        requiredDuringSchedulingIgnoredDuringExecution: List(&POD_AFFINITY_TERM),
        preferredDuringSchedulingIgnoredDuringExecution: List(&WEIGHTED_POD_AFFINITY_TERM),
    }
    POD_AFFINITY_TERM {
        labelSelector: Ptr(&LABEL_SELECTOR), namespaces: List(&Text), topologyKey: Always(&Text),
        namespaceSelector: Ptr(&LABEL_SELECTOR), matchLabelKeys: List(&Text), mismatchLabelKeys: List(&Text),
    }
    WEIGHTED_POD_AFFINITY_TERM { weight: Always(&Int32), podAffinityTerm: Always(&POD_AFFINITY_TERM) }
    POD_ANTI_AFFINITY {
        requiredDuringSchedulingIgnoredDuringExecution: List(&POD_AFFINITY_TERM),
        preferredDuringSchedulingIgnoredDuringExecution: List(&WEIGHTED_POD_AFFINITY_TERM),
    }
    TOLERATION { key: Text, operator: Text, value: Text, effect: Text, tolerationSeconds: Ptr(&Int64) }
    HOST_ALIAS { ip: Always(&Text), hostnames: List(&Text) }
    POD_DNS_CONFIG { nameservers: List(&Text), searches: List(&Text), options: List(&POD_DNS_CONFIG_OPTION) }
    POD_DNS_CONFIG_OPTION { name: Text, value: Ptr(&Text) }
    POD_READINESS_GATE { conditionType: Always(&Text) }
    TOPOLOGY_SPREAD_CONSTRAINT {
        maxSkew: Always(&Int32), topologyKey: Always(&Text), whenUnsatisfiable: Always(&Text),
        labelSelector: Ptr(&LABEL_SELECTOR), minDomains: Ptr(&Int32), nodeAffinityPolicy: Ptr(&Text),
        nodeTaintsPolicy: Ptr(&Text), matchLabelKeys: List(&Text),
    }
    POD_OS { name: Always(&Text) }
    POD_SCHEDULING_GATE { name: Always(&Text) }
    POD_RESOURCE_CLAIM { name: Always(&Text), resourceClaimName: Ptr(&Text), resourceClaimTemplateName: Ptr(&Text) }
    POD { kind: Text, apiVersion: Text, metadata: OBJECT_META, spec: POD_SPEC, status: Struct(&[]) }
}

const EPHEMERAL_CONTAINER: Kind = Extended(&CONTAINER, fields! { targetContainerName: Text });

// OpenKruise
pub(super) const SIDECAR_CONTAINER: Kind = Extended(
    &CONTAINER,
    fields! {
        podInjectPolicy: Text, upgradeStrategy: UPGRADE_STRATEGY, shareVolumePolicy: SHARE_POLICY,
        shareVolumeDevicePolicy: Ptr(&SHARE_POLICY), transferEnv: List(&TRANSFER_ENV),
        resourcesPolicy: Ptr(&RESOURCES_POLICY),
    },
);

structs! {
    UPGRADE_STRATEGY { upgradeType: Text, hotUpgradeEmptyImage: Text }
    SHARE_POLICY { type: Text }
    TRANSFER_ENV {
        sourceContainerName: Text, sourceContainerNameFrom: Ptr(&SOURCE_CONTAINER_NAME), envName: Text,
        envNames: List(&Text),
    }
    SOURCE_CONTAINER_NAME { fieldRef: Ptr(&OBJECT_FIELD_SELECTOR) }
    RESOURCES_POLICY { targetContainersMode: Text, targetContainersNameRegex: Text, resourcesExpr: RESOURCES_EXPR }
    RESOURCES_EXPR { limits: Ptr(&CPU_AND_MEMORY_EXPR), requests: Ptr(&CPU_AND_MEMORY_EXPR) }
    CPU_AND_MEMORY_EXPR { cpu: Text, memory: Text }
}
