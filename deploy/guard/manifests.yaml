# Rendered from deploy/chart by `npm run manifests`. Do not edit.
# Source: release-guard/templates/availability.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
value: 1000000000
description: For release-guard alone. Deletes of Helm's objects fail while it is down.
---
# Source: release-guard/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  namespace: "release-guard"
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: release-guard
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 8443
    - ports:
        - port: 8080
  egress:
    - ports:
        - port: 443
        - port: 6443
        - port: 8443
    # Some clouds give Pods the API server's address as a name.
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
---
# Source: release-guard/templates/availability.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "release-guard"
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  # A broken guard must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: release-guard
---
# Source: release-guard/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "release-guard"
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
---
# Source: release-guard/templates/own-objects.yaml
apiVersion: v1
kind: Secret
metadata:
  namespace: "release-guard"
  name: release-guard-barrier
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
    owner: release-guard
---
# Source: release-guard/templates/own-objects.yaml
apiVersion: v1
kind: Secret
metadata:
  namespace: "release-guard"
  name: release-guard-tls
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
  annotations:
    argocd.argoproj.io/hook: Skip
---
# Source: release-guard/templates/own-objects.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "release-guard"
  name: release-guard-barrier
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
    owner: release-guard
---
# Source: release-guard/templates/own-objects.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "release-guard"
  name: release-guard-surrenders
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
    owner: release-guard
  annotations:
    argocd.argoproj.io/hook: Skip
---
# Source: release-guard/templates/policy.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "release-guard"
  name: release-guard-policy
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
data:
  policy.yaml: |
    mode: enforce
---
# Source: release-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
rules:
  # Helm keeps its records here, and RBAC cannot select by label or type.
  - apiGroups: ['']
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
  # A grace sets a deleted claim's volume to Retain, and gives it its own policy back later.
  - apiGroups: ['']
    resources: [persistentvolumes]
    verbs: [get, list, watch, patch]
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [get, list]
  # The guard asks for metadata alone, but RBAC has no narrower verb for that.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [list]
  # Argo CD and Flux keep their inventories in the status of these.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  # The guard adds its live hooks to these, and its own CA if it has one.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [release-guard]
    verbs: [get, list, watch, patch]
---
# Source: release-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: release-guard
subjects:
  - kind: ServiceAccount
    name: release-guard
    namespace: "release-guard"
---
# Source: release-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "release-guard"
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [release-guard-barrier, release-guard-seal, release-guard-tls]
    verbs: [create, patch]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [release-guard-barrier, release-guard-runs, release-guard-seal, release-guard-surrenders]
    verbs: [create, patch]
  # Further pages of notes. Some clusters let only those who may delete an object give it an owner.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames:
      - release-guard-surrenders-1
      - release-guard-surrenders-2
      - release-guard-surrenders-3
      - release-guard-surrenders-4
      - release-guard-surrenders-5
      - release-guard-surrenders-6
      - release-guard-surrenders-7
      - release-guard-surrenders-8
      - release-guard-surrenders-9
      - release-guard-surrenders-10
      - release-guard-surrenders-11
      - release-guard-surrenders-12
      - release-guard-surrenders-13
      - release-guard-surrenders-14
      - release-guard-surrenders-15
      - release-guard-surrenders-16
      - release-guard-surrenders-17
      - release-guard-surrenders-18
      - release-guard-surrenders-19
      - release-guard-surrenders-20
      - release-guard-surrenders-21
      - release-guard-surrenders-22
      - release-guard-surrenders-23
      - release-guard-surrenders-24
      - release-guard-surrenders-25
      - release-guard-surrenders-26
      - release-guard-surrenders-27
      - release-guard-surrenders-28
      - release-guard-surrenders-29
      - release-guard-surrenders-30
      - release-guard-surrenders-31
      - release-guard-surrenders-32
      - release-guard-surrenders-33
      - release-guard-surrenders-34
      - release-guard-surrenders-35
      - release-guard-surrenders-36
      - release-guard-surrenders-37
      - release-guard-surrenders-38
      - release-guard-surrenders-39
      - release-guard-surrenders-40
      - release-guard-surrenders-41
      - release-guard-surrenders-42
      - release-guard-surrenders-43
      - release-guard-surrenders-44
      - release-guard-surrenders-45
      - release-guard-surrenders-46
      - release-guard-surrenders-47
      - release-guard-surrenders-48
      - release-guard-surrenders-49
      - release-guard-surrenders-50
      - release-guard-surrenders-51
      - release-guard-surrenders-52
      - release-guard-surrenders-53
      - release-guard-surrenders-54
      - release-guard-surrenders-55
      - release-guard-surrenders-56
      - release-guard-surrenders-57
      - release-guard-surrenders-58
      - release-guard-surrenders-59
      - release-guard-surrenders-60
      - release-guard-surrenders-61
      - release-guard-surrenders-62
      - release-guard-surrenders-63
      - release-guard-surrenders-64
      - release-guard-surrenders-65
      - release-guard-surrenders-66
      - release-guard-surrenders-67
      - release-guard-surrenders-68
      - release-guard-surrenders-69
      - release-guard-surrenders-70
      - release-guard-surrenders-71
      - release-guard-surrenders-72
      - release-guard-surrenders-73
      - release-guard-surrenders-74
      - release-guard-surrenders-75
      - release-guard-surrenders-76
      - release-guard-surrenders-77
      - release-guard-surrenders-78
      - release-guard-surrenders-79
      - release-guard-surrenders-80
      - release-guard-surrenders-81
      - release-guard-surrenders-82
      - release-guard-surrenders-83
      - release-guard-surrenders-84
      - release-guard-surrenders-85
      - release-guard-surrenders-86
      - release-guard-surrenders-87
      - release-guard-surrenders-88
      - release-guard-surrenders-89
      - release-guard-surrenders-90
      - release-guard-surrenders-91
      - release-guard-surrenders-92
      - release-guard-surrenders-93
      - release-guard-surrenders-94
      - release-guard-surrenders-95
      - release-guard-surrenders-96
      - release-guard-surrenders-97
      - release-guard-surrenders-98
      - release-guard-surrenders-99
    verbs: [create, patch, delete]
  # The live hooks wait until no Pod of another revision runs.
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  - apiGroups: [release-guard.io]
    resources: [guarddecisions, guardseals]
    verbs: [get, list, create, update, delete]
---
# Source: release-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "release-guard"
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: release-guard
subjects:
  - kind: ServiceAccount
    name: release-guard
    namespace: "release-guard"
---
# Source: release-guard/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "release-guard"
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: release-guard
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: health
      port: 8080
      targetPort: health
---
# Source: release-guard/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "release-guard"
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: release-guard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: release-guard
        app.kubernetes.io/version: 0.1.0
      annotations:
        release-guard.io/policy-checksum: d520018c86aa30b74a52f8b3fb9b8ad35e811805f2b9605b6dc653aa3f9648ce
    spec:
      serviceAccountName: release-guard
      priorityClassName: release-guard
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: release-guard
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: release-guard
      containers:
        - name: release-guard
          image: "release-guard:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --namespace=release-guard
            - --registered-only
            - --policy=/etc/release-guard/policy/policy.yaml
            - --log-level=info
            - --retention=30d
            - --max-records-per-namespace=2000
            - --max-records=20000
            - --ca-lifetime=1095d
            - --cert-lifetime=90d
          ports:
            - name: webhook
              containerPort: 8443
            - name: health
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: policy
              mountPath: /etc/release-guard/policy
              readOnly: true
      volumes:
        - name: policy
          configMap:
            name: release-guard-policy
---
# Source: release-guard/templates/flowschema.yaml
# A delete keeps its seat in the API server while it waits for the guard. At the priority level of
# other service accounts, the requests that a verdict needs would queue up behind those deletes.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
spec:
  priorityLevelConfiguration:
    name: "workload-high"
  # Before Kubernetes' own schema for service accounts, which has 9000.
  matchingPrecedence: 1000
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            namespace: "release-guard"
            name: release-guard
      # No verdict waits for the writes of Events, decisions and reports, so they are left out.
      resourceRules:
        - apiGroups: ['*']
          resources: ['*']
          verbs: [get, list, watch]
          clusterScope: true
          namespaces: ['*']
        - apiGroups: ['']
          resources: [secrets, configmaps]
          verbs: [patch]
          namespaces: ["release-guard"]
      # Discovery, which tells what a Namespace can contain.
      nonResourceRules:
        - nonResourceURLs: ['*']
          verbs: [get]
---
# Source: release-guard/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
  annotations:
    release-guard.io/fails-closed: owned.release-guard.io
    release-guard.io/namespace: release-guard
webhooks:
  - clientConfig:
      service:
        name: release-guard
        namespace: "release-guard"
        port: 443
        path: /mutate
    admissionReviewVersions:
    - v1
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.userInfo.username in ["system:apiserver","system:kube-controller-manager","system:kube-scheduler","system:serviceaccount:kube-system:attachdetach-controller","system:serviceaccount:kube-system:bootstrap-signer","system:serviceaccount:kube-system:certificate-controller","system:serviceaccount:kube-system:cloud-node-controller","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:serviceaccount:kube-system:cronjob-controller","system:serviceaccount:kube-system:daemon-set-controller","system:serviceaccount:kube-system:deployment-controller","system:serviceaccount:kube-system:device-taint-eviction-controller","system:serviceaccount:kube-system:disruption-controller","system:serviceaccount:kube-system:endpoint-controller","system:serviceaccount:kube-system:endpointslice-controller","system:serviceaccount:kube-system:endpointslicemirroring-controller","system:serviceaccount:kube-system:ephemeral-volume-controller","system:serviceaccount:kube-system:expand-controller","system:serviceaccount:kube-system:generic-garbage-collector","system:serviceaccount:kube-system:horizontal-pod-autoscaler","system:serviceaccount:kube-system:job-controller","system:serviceaccount:kube-system:legacy-service-account-token-cleaner","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:node-controller","system:serviceaccount:kube-system:persistent-volume-binder","system:serviceaccount:kube-system:pod-garbage-collector","system:serviceaccount:kube-system:podcertificaterequestcleaner","system:serviceaccount:kube-system:pv-protection-controller","system:serviceaccount:kube-system:pvc-protection-controller","system:serviceaccount:kube-system:replicaset-controller","system:serviceaccount:kube-system:replication-controller","system:serviceaccount:kube-system:resource-claim-controller","system:serviceaccount:kube-system:resourcequota-controller","system:serviceaccount:kube-system:root-ca-cert-publisher","system:serviceaccount:kube-system:route-controller","system:serviceaccount:kube-system:selinux-warning-controller","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:service-cidrs-controller","system:serviceaccount:kube-system:service-controller","system:serviceaccount:kube-system:statefulset-controller","system:serviceaccount:kube-system:storage-version-garbage-collector","system:serviceaccount:kube-system:storage-version-migrator-controller","system:serviceaccount:kube-system:token-cleaner","system:serviceaccount:kube-system:ttl-after-finished-controller","system:serviceaccount:kube-system:ttl-controller","system:serviceaccount:kube-system:validatingadmissionpolicy-status-controller","system:serviceaccount:kube-system:volumeattributesclass-protection-controller"])
        && !(request.userInfo.username in []) && !["system:nodes"].exists(group, group
        in request.userInfo.?groups.orValue([])) && !(request.?namespace.orValue('''')
        in [])'
      name: not-exempt
    - expression: 'request.kind.group == '''' ? request.kind.kind != ''Event'' && !(request.kind.kind
        in [''Secret'', ''ConfigMap''] && oldObject.metadata.name.startsWith(''sh.helm.release.v1.''))
        : !(request.kind.group in [''coordination.k8s.io'', ''events.k8s.io''])'
      name: not-a-lease-event-or-record
    - expression: 'request.?namespace.orValue('''') == ''release-guard'' ? (request.?dryRun.orValue(false)
        && oldObject.metadata.name == ''release-guard-policy'') || (request.kind.kind
        == ''Namespace'' ? request.operation == ''DELETE'' : oldObject.metadata.?labels[?''app.kubernetes.io/name''].orValue('''')
        != ''release-guard'') : request.?namespace.orValue('''') != '''' || !oldObject.metadata.name.contains(''release-guard'')
        || oldObject.metadata.?labels[?''app.kubernetes.io/name''].orValue('''') != ''release-guard'''
      name: not-the-guard
    - expression: (has(oldObject.metadata.finalizers) && (!has(object.metadata.finalizers)
        || (oldObject.metadata.finalizers != object.metadata.finalizers && (size(oldObject.metadata.finalizers)
        > 16 || oldObject.metadata.finalizers.exists(finalizer, !(finalizer in object.metadata.finalizers))))))
        || (oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue() &&
        (oldObject.metadata.annotations[?'meta.helm.sh/release-name'] != object.metadata.?annotations[?'meta.helm.sh/release-name']
        || oldObject.metadata.annotations[?'meta.helm.sh/release-namespace'] != object.metadata.?annotations[?'meta.helm.sh/release-namespace']
        || (oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') ==
        'Helm' && object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('')
        != 'Helm'))) || object.metadata.?annotations[?'release-guard.io/unguarded-until'].hasValue()
        || (object.metadata.?creationTimestamp.orValue(null) == null && ((has(oldObject.metadata.ownerReferences)
        && (!has(object.metadata.ownerReferences) || oldObject.metadata.ownerReferences
        != object.metadata.ownerReferences)) || (has(oldObject.metadata.labels) && (!has(object.metadata.labels)
        || size(oldObject.metadata.labels) > 64 || oldObject.metadata.labels.exists(key,
        !(key in object.metadata.labels)))) || (has(oldObject.metadata.annotations) &&
        (!has(object.metadata.annotations) || size(oldObject.metadata.annotations) > 64
        || oldObject.metadata.annotations.exists(key, !(key in object.metadata.annotations))))))
      name: loses-something-or-bears-an-override
    matchPolicy: Equivalent
    name: restore.release-guard.io
    reinvocationPolicy: Never
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*'
      scope: '*'
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - namespaces/status
      - persistentvolumeclaims/status
      - persistentvolumes/status
      - replicationcontrollers/status
      - resourcequotas/status
      - services/status
      scope: '*'
    - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - apps
      - autoscaling
      - batch
      - certificates.k8s.io
      - flowcontrol.apiserver.k8s.io
      - networking.k8s.io
      - policy
      - resource.k8s.io
      - storage.k8s.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*/status'
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
  - clientConfig:
      service:
        name: release-guard
        namespace: "release-guard"
        port: 443
        path: /stamp
    admissionReviewVersions:
    - v1
    failurePolicy: Ignore
    matchConditions:
    - expression: object.metadata.?name.orValue('').startsWith('sh.helm.release.v1.')
        && !(request.userInfo.username in ["system:apiserver","system:kube-controller-manager","system:kube-scheduler","system:serviceaccount:kube-system:attachdetach-controller","system:serviceaccount:kube-system:bootstrap-signer","system:serviceaccount:kube-system:certificate-controller","system:serviceaccount:kube-system:cloud-node-controller","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:serviceaccount:kube-system:cronjob-controller","system:serviceaccount:kube-system:daemon-set-controller","system:serviceaccount:kube-system:deployment-controller","system:serviceaccount:kube-system:device-taint-eviction-controller","system:serviceaccount:kube-system:disruption-controller","system:serviceaccount:kube-system:endpoint-controller","system:serviceaccount:kube-system:endpointslice-controller","system:serviceaccount:kube-system:endpointslicemirroring-controller","system:serviceaccount:kube-system:ephemeral-volume-controller","system:serviceaccount:kube-system:expand-controller","system:serviceaccount:kube-system:generic-garbage-collector","system:serviceaccount:kube-system:horizontal-pod-autoscaler","system:serviceaccount:kube-system:job-controller","system:serviceaccount:kube-system:legacy-service-account-token-cleaner","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:node-controller","system:serviceaccount:kube-system:persistent-volume-binder","system:serviceaccount:kube-system:pod-garbage-collector","system:serviceaccount:kube-system:podcertificaterequestcleaner","system:serviceaccount:kube-system:pv-protection-controller","system:serviceaccount:kube-system:pvc-protection-controller","system:serviceaccount:kube-system:replicaset-controller","system:serviceaccount:kube-system:replication-controller","system:serviceaccount:kube-system:resource-claim-controller","system:serviceaccount:kube-system:resourcequota-controller","system:serviceaccount:kube-system:root-ca-cert-publisher","system:serviceaccount:kube-system:route-controller","system:serviceaccount:kube-system:selinux-warning-controller","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:service-cidrs-controller","system:serviceaccount:kube-system:service-controller","system:serviceaccount:kube-system:statefulset-controller","system:serviceaccount:kube-system:storage-version-garbage-collector","system:serviceaccount:kube-system:storage-version-migrator-controller","system:serviceaccount:kube-system:token-cleaner","system:serviceaccount:kube-system:ttl-after-finished-controller","system:serviceaccount:kube-system:ttl-controller","system:serviceaccount:kube-system:validatingadmissionpolicy-status-controller","system:serviceaccount:kube-system:volumeattributesclass-protection-controller"])
        && !(request.namespace == 'release-guard' && object.metadata.?labels[?'name'].orValue('')
        == 'release-guard' && object.metadata.?labels[?'status'].orValue('') != 'uninstalling')
      name: a-record-but-not-the-guards
    - expression: '!(object.metadata.?labels[?''status''].orValue('''') in [''deployed'',
        ''superseded'', ''uninstalled'']) || object.metadata.?annotations[?''release-guard.io/stamp''].hasValue()
        || (object.metadata.labels[''status''] == ''superseded'' && oldObject != null
        && oldObject.metadata.?annotations[?''release-guard.io/stamp''].hasValue())'
      name: may-need-a-stamp
    matchPolicy: Equivalent
    name: stamp.release-guard.io
    objectSelector:
      matchExpressions:
      - key: owner
        operator: Exists
      - key: status
        operator: Exists
    reinvocationPolicy: Never
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - secrets
      - configmaps
      scope: Namespaced
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
  - clientConfig:
      service:
        name: release-guard
        namespace: "release-guard"
        port: 443
        path: /grace
    admissionReviewVersions:
    - v1
    failurePolicy: Ignore
    matchConditions:
    - expression: oldObject.metadata.?annotations[?'release-guard.io/grace'].hasValue()
        && !(request.userInfo.username in ["system:apiserver","system:kube-controller-manager","system:kube-scheduler","system:serviceaccount:kube-system:attachdetach-controller","system:serviceaccount:kube-system:bootstrap-signer","system:serviceaccount:kube-system:certificate-controller","system:serviceaccount:kube-system:cloud-node-controller","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:serviceaccount:kube-system:cronjob-controller","system:serviceaccount:kube-system:daemon-set-controller","system:serviceaccount:kube-system:deployment-controller","system:serviceaccount:kube-system:device-taint-eviction-controller","system:serviceaccount:kube-system:disruption-controller","system:serviceaccount:kube-system:endpoint-controller","system:serviceaccount:kube-system:endpointslice-controller","system:serviceaccount:kube-system:endpointslicemirroring-controller","system:serviceaccount:kube-system:ephemeral-volume-controller","system:serviceaccount:kube-system:expand-controller","system:serviceaccount:kube-system:generic-garbage-collector","system:serviceaccount:kube-system:horizontal-pod-autoscaler","system:serviceaccount:kube-system:job-controller","system:serviceaccount:kube-system:legacy-service-account-token-cleaner","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:node-controller","system:serviceaccount:kube-system:persistent-volume-binder","system:serviceaccount:kube-system:pod-garbage-collector","system:serviceaccount:kube-system:podcertificaterequestcleaner","system:serviceaccount:kube-system:pv-protection-controller","system:serviceaccount:kube-system:pvc-protection-controller","system:serviceaccount:kube-system:replicaset-controller","system:serviceaccount:kube-system:replication-controller","system:serviceaccount:kube-system:resource-claim-controller","system:serviceaccount:kube-system:resourcequota-controller","system:serviceaccount:kube-system:root-ca-cert-publisher","system:serviceaccount:kube-system:route-controller","system:serviceaccount:kube-system:selinux-warning-controller","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:service-cidrs-controller","system:serviceaccount:kube-system:service-controller","system:serviceaccount:kube-system:statefulset-controller","system:serviceaccount:kube-system:storage-version-garbage-collector","system:serviceaccount:kube-system:storage-version-migrator-controller","system:serviceaccount:kube-system:token-cleaner","system:serviceaccount:kube-system:ttl-after-finished-controller","system:serviceaccount:kube-system:ttl-controller","system:serviceaccount:kube-system:validatingadmissionpolicy-status-controller","system:serviceaccount:kube-system:volumeattributesclass-protection-controller"])
        && request.?options.?fieldManager.orValue('') != 'release-guard-grace'
      name: in-grace-and-not-by-the-guard
    matchPolicy: Equivalent
    name: volumes.release-guard.io
    reinvocationPolicy: Never
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      - DELETE
      resources:
      - persistentvolumes
      scope: Cluster
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
---
# Source: release-guard/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: release-guard
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
  annotations:
    release-guard.io/fails-closed: owned.release-guard.io
    release-guard.io/namespace: release-guard
webhooks:
  - clientConfig:
      service:
        name: release-guard
        namespace: "release-guard"
        port: 443
        path: /validate
    admissionReviewVersions:
    - v1
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.userInfo.username in ["system:apiserver","system:kube-controller-manager","system:kube-scheduler","system:serviceaccount:kube-system:attachdetach-controller","system:serviceaccount:kube-system:bootstrap-signer","system:serviceaccount:kube-system:certificate-controller","system:serviceaccount:kube-system:cloud-node-controller","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:serviceaccount:kube-system:cronjob-controller","system:serviceaccount:kube-system:daemon-set-controller","system:serviceaccount:kube-system:deployment-controller","system:serviceaccount:kube-system:device-taint-eviction-controller","system:serviceaccount:kube-system:disruption-controller","system:serviceaccount:kube-system:endpoint-controller","system:serviceaccount:kube-system:endpointslice-controller","system:serviceaccount:kube-system:endpointslicemirroring-controller","system:serviceaccount:kube-system:ephemeral-volume-controller","system:serviceaccount:kube-system:expand-controller","system:serviceaccount:kube-system:generic-garbage-collector","system:serviceaccount:kube-system:horizontal-pod-autoscaler","system:serviceaccount:kube-system:job-controller","system:serviceaccount:kube-system:legacy-service-account-token-cleaner","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:node-controller","system:serviceaccount:kube-system:persistent-volume-binder","system:serviceaccount:kube-system:pod-garbage-collector","system:serviceaccount:kube-system:podcertificaterequestcleaner","system:serviceaccount:kube-system:pv-protection-controller","system:serviceaccount:kube-system:pvc-protection-controller","system:serviceaccount:kube-system:replicaset-controller","system:serviceaccount:kube-system:replication-controller","system:serviceaccount:kube-system:resource-claim-controller","system:serviceaccount:kube-system:resourcequota-controller","system:serviceaccount:kube-system:root-ca-cert-publisher","system:serviceaccount:kube-system:route-controller","system:serviceaccount:kube-system:selinux-warning-controller","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:service-cidrs-controller","system:serviceaccount:kube-system:service-controller","system:serviceaccount:kube-system:statefulset-controller","system:serviceaccount:kube-system:storage-version-garbage-collector","system:serviceaccount:kube-system:storage-version-migrator-controller","system:serviceaccount:kube-system:token-cleaner","system:serviceaccount:kube-system:ttl-after-finished-controller","system:serviceaccount:kube-system:ttl-controller","system:serviceaccount:kube-system:validatingadmissionpolicy-status-controller","system:serviceaccount:kube-system:volumeattributesclass-protection-controller"])
        && !(request.userInfo.username in []) && !["system:nodes"].exists(group, group
        in request.userInfo.?groups.orValue([])) && !(request.?namespace.orValue('''')
        in [])'
      name: not-exempt
    - expression: 'request.kind.group == '''' ? request.kind.kind != ''Event'' && !(request.kind.kind
        in [''Secret'', ''ConfigMap''] && oldObject.metadata.name.startsWith(''sh.helm.release.v1.''))
        : !(request.kind.group in [''coordination.k8s.io'', ''events.k8s.io''])'
      name: not-a-lease-event-or-record
    - expression: 'request.?namespace.orValue('''') == ''release-guard'' ? (request.?dryRun.orValue(false)
        && oldObject.metadata.name == ''release-guard-policy'') || (request.kind.kind
        == ''Namespace'' ? request.operation == ''DELETE'' : oldObject.metadata.?labels[?''app.kubernetes.io/name''].orValue('''')
        != ''release-guard'') : request.?namespace.orValue('''') != '''' || !oldObject.metadata.name.contains(''release-guard'')
        || oldObject.metadata.?labels[?''app.kubernetes.io/name''].orValue('''') != ''release-guard'''
      name: not-the-guard
    - expression: oldObject.metadata.?deletionTimestamp.orValue(null) == null
      name: not-terminating
    - expression: ((oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].orValue('')
        != '' && oldObject.metadata.?annotations[?'meta.helm.sh/release-namespace'].orValue('')
        != '') || oldObject.metadata.?annotations[?'release-guard.io/disowned-from'].hasValue())
        && request.?namespace.orValue('') != 'kube-system' && !(request.kind.kind == 'Namespace'
        && oldObject.metadata.name == 'release-guard') && {}[?request.?namespace.orValue('')].orValue('enforce')
        == 'enforce'
      name: owned-and-enforced
    matchPolicy: Equivalent
    name: owned.release-guard.io
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - '*'
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - clientConfig:
      service:
        name: release-guard
        namespace: "release-guard"
        port: 443
        path: /validate
    admissionReviewVersions:
    - v1
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.userInfo.username in ["system:apiserver","system:kube-controller-manager","system:kube-scheduler","system:serviceaccount:kube-system:attachdetach-controller","system:serviceaccount:kube-system:bootstrap-signer","system:serviceaccount:kube-system:certificate-controller","system:serviceaccount:kube-system:cloud-node-controller","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:serviceaccount:kube-system:cronjob-controller","system:serviceaccount:kube-system:daemon-set-controller","system:serviceaccount:kube-system:deployment-controller","system:serviceaccount:kube-system:device-taint-eviction-controller","system:serviceaccount:kube-system:disruption-controller","system:serviceaccount:kube-system:endpoint-controller","system:serviceaccount:kube-system:endpointslice-controller","system:serviceaccount:kube-system:endpointslicemirroring-controller","system:serviceaccount:kube-system:ephemeral-volume-controller","system:serviceaccount:kube-system:expand-controller","system:serviceaccount:kube-system:generic-garbage-collector","system:serviceaccount:kube-system:horizontal-pod-autoscaler","system:serviceaccount:kube-system:job-controller","system:serviceaccount:kube-system:legacy-service-account-token-cleaner","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:node-controller","system:serviceaccount:kube-system:persistent-volume-binder","system:serviceaccount:kube-system:pod-garbage-collector","system:serviceaccount:kube-system:podcertificaterequestcleaner","system:serviceaccount:kube-system:pv-protection-controller","system:serviceaccount:kube-system:pvc-protection-controller","system:serviceaccount:kube-system:replicaset-controller","system:serviceaccount:kube-system:replication-controller","system:serviceaccount:kube-system:resource-claim-controller","system:serviceaccount:kube-system:resourcequota-controller","system:serviceaccount:kube-system:root-ca-cert-publisher","system:serviceaccount:kube-system:route-controller","system:serviceaccount:kube-system:selinux-warning-controller","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:service-cidrs-controller","system:serviceaccount:kube-system:service-controller","system:serviceaccount:kube-system:statefulset-controller","system:serviceaccount:kube-system:storage-version-garbage-collector","system:serviceaccount:kube-system:storage-version-migrator-controller","system:serviceaccount:kube-system:token-cleaner","system:serviceaccount:kube-system:ttl-after-finished-controller","system:serviceaccount:kube-system:ttl-controller","system:serviceaccount:kube-system:validatingadmissionpolicy-status-controller","system:serviceaccount:kube-system:volumeattributesclass-protection-controller"])
        && !(request.userInfo.username in []) && !["system:nodes"].exists(group, group
        in request.userInfo.?groups.orValue([])) && !(request.?namespace.orValue('''')
        in [])'
      name: not-exempt
    - expression: 'request.kind.group == '''' ? request.kind.kind != ''Event'' && !(request.kind.kind
        in [''Secret'', ''ConfigMap''] && oldObject.metadata.name.startsWith(''sh.helm.release.v1.''))
        : !(request.kind.group in [''coordination.k8s.io'', ''events.k8s.io''])'
      name: not-a-lease-event-or-record
    - expression: 'request.?namespace.orValue('''') == ''release-guard'' ? (request.?dryRun.orValue(false)
        && oldObject.metadata.name == ''release-guard-policy'') || (request.kind.kind
        == ''Namespace'' ? request.operation == ''DELETE'' : oldObject.metadata.?labels[?''app.kubernetes.io/name''].orValue('''')
        != ''release-guard'') : request.?namespace.orValue('''') != '''' || !oldObject.metadata.name.contains(''release-guard'')
        || oldObject.metadata.?labels[?''app.kubernetes.io/name''].orValue('''') != ''release-guard'''
      name: not-the-guard
    - expression: oldObject.metadata.?deletionTimestamp.orValue(null) == null
      name: not-terminating
    - expression: '((oldObject.metadata.?annotations[?''meta.helm.sh/release-name''].orValue('''')
        != '''' && oldObject.metadata.?annotations[?''meta.helm.sh/release-namespace''].orValue('''')
        != '''') || oldObject.metadata.?annotations[?''release-guard.io/disowned-from''].hasValue())
        ? request.?namespace.orValue('''') == ''kube-system'' || (request.kind.kind ==
        ''Namespace'' && oldObject.metadata.name == ''release-guard'') || {}[?request.?namespace.orValue('''')].orValue(''enforce'')
        != ''enforce'' : request.kind.kind in [''Namespace'', ''CustomResourceDefinition'']
        || !has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences)
        > 16 || !oldObject.metadata.ownerReferences.exists(reference, reference.?controller.orValue(false))'
      name: left-by-the-first-hook
    matchPolicy: Equivalent
    name: other.release-guard.io
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - '*'
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
  - clientConfig:
      service:
        name: release-guard
        namespace: "release-guard"
        port: 443
        path: /grace
    admissionReviewVersions:
    - v1
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.namespace in [])'
      name: not-exempt
    - expression: oldObject.spec.?volumeName.orValue('') != ''
      name: names-a-volume
    matchPolicy: Equivalent
    name: grace.release-guard.io
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - persistentvolumeclaims
      scope: Namespaced
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - clientConfig:
      service:
        name: release-guard
        namespace: "release-guard"
        port: 443
        path: /grace
    admissionReviewVersions:
    - v1
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.namespace in [])'
      name: not-exempt
    matchPolicy: Equivalent
    name: claims.release-guard.io
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - persistentvolumeclaims
      scope: Namespaced
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
