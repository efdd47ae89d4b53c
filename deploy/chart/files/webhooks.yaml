# The one source of both webhook configurations. The chart and `release-guard dev` fill in the
# placeholders and add each hook's clientConfig, from `path`.
#
# An expression that errors counts as a failure of its hook, and a long loop exceeds CEL's cost
# limit. So every loop is behind a size check, and an object past it simply goes to the guard.

shared:
  - &defaults
    admissionReviewVersions: [v1]
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3

  - &deletes
    - { apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], scope: '*', operations: [DELETE] }

  - &not-exempt
    name: not-exempt
    expression: >-
      !(request.userInfo.username in ${controlPlaneUsers}) &&
      !(request.userInfo.username in ${exemptUsers}) &&
      !${exemptGroups}.exists(group, group in request.userInfo.?groups.orValue([])) &&
      !(request.?namespace.orValue('') in ${exemptNamespaces})

  - &not-a-lease-event-or-record
    name: not-a-lease-event-or-record
    expression: >-
      request.kind.group == ''
      ? request.kind.kind != 'Event' &&
      !(request.kind.kind in ['Secret', 'ConfigMap'] && oldObject.metadata.name.startsWith('sh.helm.release.v1.'))
      : !(request.kind.group in ['coordination.k8s.io', 'events.k8s.io'])

  # A dry run on the policy ConfigMap is how `release-guard doctor` learns that requests arrive.
  - &not-the-guard
    name: not-the-guard
    expression: >-
      request.?namespace.orValue('') == '${namespace}'
      ? (request.?dryRun.orValue(false) && oldObject.metadata.name == 'release-guard-policy') ||
      (request.kind.kind == 'Namespace' ? request.operation == 'DELETE'
      : oldObject.metadata.?labels[?'app.kubernetes.io/name'].orValue('') != 'release-guard')
      : request.?namespace.orValue('') != '' || !oldObject.metadata.name.contains('release-guard') ||
      oldObject.metadata.?labels[?'app.kubernetes.io/name'].orValue('') != 'release-guard'

  - &not-terminating
    name: not-terminating
    expression: oldObject.metadata.?deletionTimestamp.orValue(null) == null

validating:
  - <<: *defaults
    name: owned.release-guard.io
    path: /validate
    failurePolicy: Fail
    # Under a large uninstall a small API server can take seconds to send the call, and seconds
    # for the guard's own writes. Here a timeout fails the delete.
    timeoutSeconds: 10
    rules: *deletes
    matchConditions:
      - *not-exempt
      - *not-a-lease-event-or-record
      - *not-the-guard
      - *not-terminating
      - name: owned-and-enforced
        expression: >-
          ((oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].orValue('') != '' &&
          oldObject.metadata.?annotations[?'meta.helm.sh/release-namespace'].orValue('') != '') ||
          oldObject.metadata.?annotations[?'release-guard.io/disowned-from'].hasValue()) &&
          request.?namespace.orValue('') != 'kube-system' &&
          !(request.kind.kind == 'Namespace' && oldObject.metadata.name == '${namespace}') &&
          ${modes}[?request.?namespace.orValue('')].orValue('${mode}') == 'enforce'

  - <<: *defaults
    name: other.release-guard.io
    path: /validate
    failurePolicy: Ignore
    rules: *deletes
    matchConditions:
      - *not-exempt
      - *not-a-lease-event-or-record
      - *not-the-guard
      - *not-terminating
      - name: left-by-the-first-hook
        expression: >-
          ((oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].orValue('') != '' &&
          oldObject.metadata.?annotations[?'meta.helm.sh/release-namespace'].orValue('') != '') ||
          oldObject.metadata.?annotations[?'release-guard.io/disowned-from'].hasValue())
          ? request.?namespace.orValue('') == 'kube-system' ||
          (request.kind.kind == 'Namespace' && oldObject.metadata.name == '${namespace}') ||
          ${modes}[?request.?namespace.orValue('')].orValue('${mode}') != 'enforce'
          : request.kind.kind in ['Namespace', 'CustomResourceDefinition'] ||
          !has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) > 16 ||
          !oldObject.metadata.ownerReferences.exists(reference, reference.?controller.orValue(false))

  # A cascade's deletes come from the control plane, on claims with no marks. So none is left out.
  - <<: *defaults
    name: grace.release-guard.io
    path: /grace
    failurePolicy: Ignore
    # Here a timeout lets the data go.
    timeoutSeconds: 10
    rules:
      - apiGroups: ['']
        apiVersions: [v1]
        resources: [persistentvolumeclaims]
        scope: Namespaced
        operations: [DELETE]
    matchConditions:
      - &not-in-an-exempt-namespace
        name: not-exempt
        expression: '!(request.namespace in ${exemptNamespaces})'
      - name: names-a-volume
        expression: oldObject.spec.?volumeName.orValue('') != ''

  # It only warns, of a retained volume that the new claim does not get.
  - <<: *defaults
    name: claims.release-guard.io
    path: /grace
    failurePolicy: Ignore
    rules:
      - apiGroups: ['']
        apiVersions: [v1]
        resources: [persistentvolumeclaims]
        scope: Namespaced
        operations: [CREATE]
    matchConditions:
      - *not-in-an-exempt-namespace

mutating:
  - <<: *defaults
    name: restore.release-guard.io
    path: /mutate
    failurePolicy: Ignore
    reinvocationPolicy: Never
    rules:
      - { apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], scope: '*', operations: [UPDATE] }
      # A write to a built-in kind's status stores its annotations and finalizers too. That of a
      # custom resource does not. Pods and Nodes are left out, because their statuses never rest.
      - apiGroups: ['']
        apiVersions: ['*']
        resources:
          - namespaces/status
          - persistentvolumeclaims/status
          - persistentvolumes/status
          - replicationcontrollers/status
          - resourcequotas/status
          - services/status
        scope: '*'
        operations: [UPDATE]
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
        apiVersions: ['*']
        resources: ['*/status']
        scope: '*'
        operations: [UPDATE]
    matchConditions:
      - *not-exempt
      - *not-a-lease-event-or-record
      - *not-the-guard
      # Any write can renew the time at which an override seems to have been set.
      - name: loses-something-or-bears-an-override
        expression: >-
          (has(oldObject.metadata.finalizers) && (!has(object.metadata.finalizers) ||
          (oldObject.metadata.finalizers != object.metadata.finalizers && (size(oldObject.metadata.finalizers) > 16 ||
          oldObject.metadata.finalizers.exists(finalizer, !(finalizer in object.metadata.finalizers)))))) ||
          (oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue() &&
          (oldObject.metadata.annotations[?'meta.helm.sh/release-name'] != object.metadata.?annotations[?'meta.helm.sh/release-name'] ||
          oldObject.metadata.annotations[?'meta.helm.sh/release-namespace'] != object.metadata.?annotations[?'meta.helm.sh/release-namespace'] ||
          (oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'Helm' &&
          object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') != 'Helm'))) ||
          object.metadata.?annotations[?'release-guard.io/unguarded-until'].hasValue() ||
          (object.metadata.?creationTimestamp.orValue(null) == null &&
          ((has(oldObject.metadata.ownerReferences) &&
          (!has(object.metadata.ownerReferences) || oldObject.metadata.ownerReferences != object.metadata.ownerReferences)) ||
          (has(oldObject.metadata.labels) && (!has(object.metadata.labels) || size(oldObject.metadata.labels) > 64 ||
          oldObject.metadata.labels.exists(key, !(key in object.metadata.labels)))) ||
          (has(oldObject.metadata.annotations) && (!has(object.metadata.annotations) || size(oldObject.metadata.annotations) > 64 ||
          oldObject.metadata.annotations.exists(key, !(key in object.metadata.annotations))))))

  - <<: *defaults
    name: stamp.release-guard.io
    path: /stamp
    failurePolicy: Ignore
    reinvocationPolicy: Never
    rules:
      - {
          apiGroups: [''],
          apiVersions: [v1],
          resources: [secrets, configmaps],
          scope: Namespaced,
          operations: [CREATE, UPDATE],
        }
    objectSelector:
      matchExpressions:
        - { key: owner, operator: Exists }
        - { key: status, operator: Exists }
    matchConditions:
      # The guard hears of its own uninstall, to say which volumes it leaves retained.
      - name: a-record-but-not-the-guards
        expression: >-
          object.metadata.?name.orValue('').startsWith('sh.helm.release.v1.') &&
          !(request.userInfo.username in ${controlPlaneUsers}) &&
          !(request.namespace == '${namespace}' && object.metadata.?labels[?'name'].orValue('') == '${release}' &&
          object.metadata.?labels[?'status'].orValue('') != 'uninstalling')
      - name: may-need-a-stamp
        expression: >-
          !(object.metadata.?labels[?'status'].orValue('') in ['deployed', 'superseded', 'uninstalled']) ||
          object.metadata.?annotations[?'release-guard.io/stamp'].hasValue() ||
          (object.metadata.labels['status'] == 'superseded' && oldObject != null &&
          oldObject.metadata.?annotations[?'release-guard.io/stamp'].hasValue())

  - <<: *defaults
    name: volumes.release-guard.io
    path: /grace
    failurePolicy: Ignore
    reinvocationPolicy: Never
    rules:
      - apiGroups: ['']
        apiVersions: [v1]
        resources: [persistentvolumes]
        scope: Cluster
        operations: [UPDATE, DELETE]
    matchConditions:
      - name: in-grace-and-not-by-the-guard
        expression: >-
          oldObject.metadata.?annotations[?'release-guard.io/grace'].hasValue() &&
          !(request.userInfo.username in ${controlPlaneUsers}) &&
          request.?options.?fieldManager.orValue('') != 'release-guard-grace'
